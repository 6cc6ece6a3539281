() => {
  // The visitor's language and secret. The secret is what makes their threads theirs.
  const kept = (name, make) => {
    try {
      return (localStorage[name] ??= make());
    } catch {
      return (window[name] ??= make()); // storage is blocked: it lasts as long as the page
    }
  };
  // A browser has another storage for each port, but the same cookies. So on the user's own computer
  // a cookie names the secret. Those that this port had before follow it, and the lab joins them.
  const isOwnComputer = ["127.0.0.1", "localhost", "[::1]", "0.0.0.0"].includes(location.hostname);
  let shared;
  try {
    shared = isOwnComputer ? document.cookie.match(/\bmemoryLabSecret=([\w-]{20,200})/)?.[1] : undefined;
  } catch {}
  const own = kept("memoryLabSecret", () => shared ?? crypto.getRandomValues(new Uint32Array(6)).join("-"));
  const secrets = [...new Set([shared, ...own.split(" ")])].filter(Boolean);
  try {
    localStorage.memoryLabSecret = secrets.join(" ");
    if (isOwnComputer) document.cookie = `memoryLabSecret=${secrets[0]}; max-age=34560000; samesite=strict; path=/`;
  } catch {}
  let language = window.memoryLabLanguage;
  try {
    language ??= localStorage.memoryLabLanguage;
  } catch {}
  language ??= navigator.languages.map((tag) => tag.slice(0, 2)).find((tag) => tag === "es" || tag === "en");
  document.documentElement.lang = language ?? "en";
  return `${language ?? "en"}:${secrets.join(" ")}`;
}
