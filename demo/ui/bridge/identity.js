() => {
  // The visitor's language and secret. The secret is what makes their threads theirs.
  const kept = (name, make) => {
    try {
      return (localStorage[name] ??= make());
    } catch {
      return (window[name] ??= make()); // storage is blocked: it lasts as long as the page
    }
  };
  const secret = kept("memoryLabSecret", () => crypto.getRandomValues(new Uint32Array(6)).join("-"));
  let language = window.memoryLabLanguage;
  try {
    language ??= localStorage.memoryLabLanguage;
  } catch {}
  language ??= navigator.languages.map((tag) => tag.slice(0, 2)).find((tag) => tag === "es" || tag === "en");
  document.documentElement.lang = language ?? "en";
  return `${language ?? "en"}:${secret}`;
}
