// The address says what is shown, as in #lesson=allergy&part=2&turn=3&B.k=1. This finds that screen.
const packs = (window.memoryLabPacks = {});
let address = new URLSearchParams(location.hash.slice(1) || location.search);

const language = () => {
  const preferred = navigator.languages.map((tag) => tag.slice(0, 2));
  return [address.get("lang"), ...preferred, "en"].find((code) => Object.hasOwn(SITE.chats, code));
};
const chats = () => SITE.chats[language()];
const section = () => ["patient", "experiment"].find((name) => name === address.get("section")) ?? "compare";

const namedChat = () => chats().find(({ lesson = null, chat = null, part = 1 }) =>
  lesson === address.get("lesson") && chat === address.get("chat") && part === Number(address.get("part") ?? 1));
const openChat = () => namedChat() ?? chats()[0];
const openBoard = () => chats().find(({ chat }) => chat && chat === address.get("board")) ?? chats().find(({ chat }) => chat);

// The greatest that is not above the wanted one, or else the least.
const atMost = (values, wanted) => values.findLast((value) => value <= wanted) ?? values[0];
const openRow = () => Object.keys(openChat().rows ?? {}).find((row) => row === address.get("row"));
const drawnTurns = () => openChat().rows?.[openRow()] ?? openChat().turns;
const openTurn = () => atMost(drawnTurns(), Number(address.get("turn") ?? openChat().opens_on));

const packName = () => {
  if (section() === "patient") return `sample-${atMost(SITE.samples.map((_, n) => n + 1), address.get("sample"))}`;
  if (section() === "experiment") return address.get("tool") === "export" ? "downloads" : `board-${openBoard().chat}`;
  const view = ["chats", "prompts", "text", "overview"].find((name) => name === address.get("view"));
  if (phone.matches) return `${openChat().pack}-${!view || view === "overview" ? "phone" : view}`;
  return `${openChat().pack}-${address.has("projector") ? "projector" : view ?? "chats"}`;
};

const load = (name) => packs[name] ?? new Promise((resolve, reject) => {
  const script = Object.assign(document.createElement("script"), { src: `screens/${name}.js`, onerror: reject });
  script.onload = () => (packs[name] ? resolve(packs[name]) : reject());
  document.head.append(script);
});

const slidersIn = (pack) => (openRow() ? [] : pack.sliders[openTurn()]);

// The keys that would do, the best first. A setting that was not drawn gives way to one that was.
const keysFor = (pack) => {
  if (section() === "patient") return [`source=${address.get("source")}`];
  if (section() === "experiment") return [`prices=${address.get("prices") ?? "cached"}&limit=${address.get("limit") ?? ""}&chart=${address.get("chart") ?? "window"}`];
  const turn = `turn=${openTurn()}`;
  const moved = slidersIn(pack).flatMap(({ name, own, stops }) => {
    const value = atMost(stops, Number(address.get(name) ?? own));
    return value === own ? [] : [`&${name}=${value}`];
  });
  const keys = openRow() ? [`${turn}&row=${openRow()}`] : [turn + moved.join(""), turn + moved[0]];
  return keys.flatMap((key) => [`${key}&call=${address.get("call")}`, key]);
};

const panelsIn = (pack) => {
  const screen = keysFor(pack).map((key) => pack.screens[key]).find(Boolean) ?? Object.values(pack.screens)[0];
  const html = (number) => pack.panels[number]?.map((line) => pack.lines[line]).join("\n") ?? "";
  return Object.fromEntries(Object.entries(screen).map(([name, number]) => [name, html(number)]));
};
