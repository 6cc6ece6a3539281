// What each of the page's controls does here: it changes the address. A null takes a name out of it,
// and an action that returns nothing cannot be done on this site. `pack` holds the screen that is shown.
const all = (keep) => Object.fromEntries([...address.keys()].filter((name) => !keep.includes(name)).map((name) => [name, null]));
const afresh = (more) => ({ ...all(["lang", "view", "projector"]), ...more });
const toPart = (step) => {
  const { lesson, part } = openChat();
  const { turns } = chats().find((chat) => chat.lesson === lesson && chat.part === part + step);
  return afresh({ lesson, part: part + step, turn: step < 0 ? turns.at(-1) : null });
};
const toTurn = (turn) => (turn === undefined ? undefined : { turn, call: null });
// As on the live page, a lesson goes on at its own settings, which its explanation speaks of.
const playTo = (turn) => turn && { ...Object.fromEntries([...address.keys()].filter((name) => name.includes(".")).map((name) => [name, null])), ...toTurn(turn) };
const sliderOf = (pack, pane) => slidersIn(pack).find((slider) => slider.pane === pane);

const ACTIONS = {
  go_to: ({ section }) => !["class", "settings"].includes(section) && { section: section === "compare" ? null : section },
  set_tool: ({ value }) => ({ section: "experiment", tool: value === "export" ? value : null }),
  set_projector: ({ value }) => ({ projector: value === "true" ? 1 : null, view: null }),
  set_layout: ({ value }) => (value === "overview" && address.has("projector") ? {} : { view: value, projector: null }),
  set_one_text: ({ value }) => ({ view: value === "true" ? "text" : "prompts", projector: null }),
  get_chatbot: () => ({ section: "experiment", tool: "export", projector: null }),

  open_example: () => afresh(),
  new_thread: () => afresh(),
  open_lesson: ({ name }) => afresh({ lesson: name }),
  play_turn: () => playTo(openChat().turns.find((turn) => turn > openTurn())),
  play_all: () => playTo(openChat().turns.at(-1)),
  next_part: () => toPart(1),
  previous_part: () => toPart(-1),
  choose_turn: ({ value, back, forward }) => {
    if (back !== undefined) return toTurn(drawnTurns().findLast((turn) => turn && turn < openTurn()));
    if (forward !== undefined) return (openChat().lesson ? playTo : toTurn)(drawnTurns().find((turn) => turn > openTurn()));
    return toTurn(drawnTurns().find((turn) => turn === Number(value)));
  },
  choose_call: ({ value }) => ({ call: value }),

  set_memory: ({ pane, held, value }, pack) => {
    const slider = held && sliderOf(pack, pane);
    if (!(slider?.stops.length > 1)) return;
    const alone = pack.one_at_a_time.includes(openTurn()) ? slidersIn(pack).map(({ name }) => [name, null]) : [];
    const stop = atMost(slider.stops, Number(value));
    return { ...Object.fromEntries(alone), [slider.name]: stop === slider.own ? null : stop };
  },
  undo_memory: ({ pane }, pack) => (openRow() ? { row: null, turn: openTurn() } : sliderOf(pack, pane) && { [sliderOf(pack, pane).name]: null }),

  open_sample: ({ name }) => afresh({ section: "experiment", board: name, chat: name, projector: null }),
  set_chart: ({ value }) => ({ chart: value === "window" ? null : value }),
  set_prices: ({ value }) => ({ prices: value === "listed" ? value : null }),
  try_limit: ({ value }) => SITE.limits.includes(value) && { limit: value || null },
  use_row: ({ memory }) => {
    const { chat, rows } = openBoard();
    return !address.has("limit") && memory in rows && afresh({ board: chat, chat, row: memory });
  },

  choose_report: ({ row }) => ({ sample: SITE.samples.indexOf(row) + 1 }),
  show_source: ({ step }) => ({ source: step === address.get("source") ? null : step }),
  take_to_chat: ({ row, pinned }) => row === SITE.samples[0] && !pinned && afresh({ turn: 1 }),
};
const SCROLLS_TO = { choose_report: "chain", play_turn: "lesson", play_all: "lesson" };
