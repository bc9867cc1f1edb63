// The page holds no work of its own: every change goes to the program, which saves it.

import { Pane, paintTimeline } from "./drawing.js";

const POLL_MS = 40;
const POLLS_PER_TIMELINE = 8;
const $ = (id) => document.getElementById(id);
const pause = (ms) => new Promise((done) => setTimeout(done, ms));

let state;
let panes = [];
let wanted = 0; // the frame to show
let shown = { frame: null, pictures: [], boxes: [] };
let chosen = null; // the target; null while a new one is to be drawn
let rangeStart = null;
let playing = false;
let following = false; // the picture keeps up with a run
let notice = null;
const rows = new Map();

async function ask(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const reply = await fetch(`/api/${path}`, body && post).catch(() => {
    throw new Error("pitviper has stopped. Your work is saved; start it again to go on.");
  });
  if (!reply.ok) throw new Error((await reply.json()).problem);
  return reply;
}
const askJson = async (path, body) => (await ask(path, body)).json();

function complain(error) {
  notice = { text: error.message, problem: true };
  playing = false;
  render();
}

async function refresh(withTimeline = true) {
  const earlier = state;
  state = await askJson(`state?timeline=${+withTimeline}`);
  for (const target of state.targets) {
    target.timeline ??= earlier.targets.find((each) => each.id === target.id)?.timeline ?? [];
  }
  if (chosen !== null && !state.targets.some((each) => each.id === chosen)) chosen = state.targets.at(-1)?.id ?? null;
}

// Actions run one after another, so that a quick key press acts on what the one before it made.
let actions = Promise.resolve();
function queue(action) {
  actions = actions.then(action).catch(complain);
}

async function change(name, body = {}) {
  notice = null;
  const { result } = await askJson(name, body);
  await refresh();
  await load(wanted);
  return result;
}

let loading = Promise.resolve();
let stale = false;
/** Shows a frame. While one is loading, only the newest that is asked for follows it. */
function load(frame) {
  wanted = Math.min(Math.max(frame, state.first), state.last);
  stale = true;
  loading = loading
    .then(async () => {
      if (!stale) return;
      stale = false;
      const frame = wanted;
      const picture = async (pane) => createImageBitmap(await (await ask(`picture/${frame}/${pane.sensor}`)).blob());
      const pictures = frame === shown.frame ? shown.pictures : panes.map(picture);
      const [boxes, ...ready] = await Promise.all([askJson(`boxes/${frame}`), ...pictures]);
      shown = { frame, pictures: ready, boxes };
      render();
    })
    .catch(complain);
  return loading;
}

function go(frame) {
  playing = following = false;
  notice = null;
  load(frame);
}

function hint() {
  if (state.problem) return { text: state.problem, problem: true };
  if (state.running) return { text: `Tracking: frame ${state.reached}.` };
  if (chosen === null) return { text: "Drag a box around the object, in either picture." };
  if (rangeStart !== null) return { text: `Range from frame ${rangeStart}: go to its other end, then mark it absent or clear it.` };
  return { text: `Press T to track target ${chosen} on from here, or drag a new box to correct it.` };
}

function render() {
  const frame = shown.frame ?? wanted;
  const labels = new Map(state.targets.map((each) => [each.id, each.label]));
  const boxes = shown.boxes.map((each) => ({ ...each, label: labels.get(each.id) }));
  panes.forEach((pane, index) => pane.show(shown.pictures[index], boxes, chosen));
  for (const input of [$("scrub"), $("number")]) {
    Object.assign(input, { min: state.first, max: state.last });
    if (input === $("scrub") || input !== document.activeElement) input.value = wanted;
  }
  const { text, problem } = notice ?? hint();
  Object.assign($("message"), { textContent: text, className: problem ? "problem" : "" });
  $("count").textContent = `of ${state.last}`;
  $("play").textContent = playing ? "Pause" : state.live ? "Live" : "Play";
  $("undo").disabled = !state.can_undo;
  $("stop").disabled = !state.running;
  $("add").ariaPressed = chosen === null;
  $("from").ariaPressed = rangeStart !== null;
  for (const id of ["forward", "backward", "doubt", "from", "absent", "clear"]) $(id).disabled = chosen === null;
  Object.assign(document.body.dataset, { frame, running: state.running });
  renderTargets(frame);
}

function renderTargets(frame) {
  const share = (number) => (number - state.first + 0.5) / (state.last - state.first + 1);
  for (const [id, row] of rows) {
    if (!state.targets.some((each) => each.id === id) && rows.delete(id)) row.remove();
  }
  for (const { id, label, timeline } of state.targets) {
    const row = rows.get(id) ?? addRow(id);
    const input = row.querySelector(".label");
    if (input !== document.activeElement) input.value = label;
    row.classList.toggle("chosen", id === chosen);
    const range = id === chosen && rangeStart !== null ? share(rangeStart) : null;
    paintTimeline(row.querySelector("canvas"), timeline, state.bins, share(frame), range);
  }
}

function addRow(target) {
  const row = $("target").content.firstElementChild.cloneNode(true);
  const [button, input, remove, canvas] = row.querySelectorAll("button, input, canvas");
  button.textContent = target;
  button.onclick = () => choose(target);
  input.onchange = () => {
    const label = input.value;
    input.blur();
    queue(() => change("name", { target, label }));
  };
  remove.onclick = () => queue(() => change("remove", { target }));
  canvas.onpointerdown = canvas.onpointermove = (event) => {
    if (!event.buttons) return;
    chosen = target;
    go(state.first + Math.floor((event.offsetX / canvas.clientWidth) * (state.last - state.first + 1)));
  };
  const next = [...rows.keys()].sort((a, b) => a - b).find((id) => id > target);
  $("targets").insertBefore(row, rows.get(next) ?? null);
  rows.set(target, row);
  return row;
}

function choose(target) {
  chosen = target;
  notice = null;
  render();
}

function chooseNext(step) {
  const ids = state.targets.map((each) => each.id);
  if (ids.length) choose(ids.at((ids.indexOf(chosen) + step) % ids.length));
}

async function track(step) {
  const everyone = $("all").checked || state.live;
  playing = false;
  await change("track", { targets: everyone ? state.targets.map((each) => each.id) : [chosen], frame: wanted, step });
  following = true;
}

async function changeRange(name) {
  const first = rangeStart ?? wanted;
  rangeStart = null;
  await change(name, { target: chosen, first, last: wanted });
}

async function nextDoubt() {
  const { frame } = await askJson(`doubt/${chosen}/${wanted}`);
  if (frame !== null) return go(frame);
  notice = { text: `Target ${chosen} has no doubtful frames.` };
  render();
}

function togglePlay() {
  playing = !playing;
  following = false;
  if (playing && wanted === state.last && !state.live) wanted = state.first;
  render();
}

/** Keeps up with a run, a live source or playback. */
async function tick() {
  for (let polls = 1; ; polls++) {
    const began = performance.now();
    try {
      const wasRunning = state.running;
      if (state.running || state.live) await refresh(polls % POLLS_PER_TIMELINE === 0);
      if (wasRunning && !state.running) await refresh();
      if (following) await load(state.reached);
      else if (playing) await load(state.live ? (state.running ? state.reached : state.last) : wanted + 1);
      else if (wasRunning || state.live) render();
      following &&= state.running;
      if (playing && !state.live && wanted === state.last) togglePlay();
    } catch (error) {
      complain(error);
      await pause(1000);
    }
    await pause((playing ? 1000 / state.fps : POLL_MS) - (performance.now() - began));
  }
}

const commands = {
  play: togglePlay,
  forward: () => track(1),
  backward: () => track(-1),
  stop: () => change("stop"),
  undo: () => change("undo"),
  doubt: nextDoubt,
  add: () => choose(null),
  from: () => {
    rangeStart = rangeStart === null ? wanted : null;
    render();
  },
  absent: () => changeRange("absent"),
  clear: () => changeRange("clear"),
  export: () => Object.assign(document.createElement("a"), { href: `/api/export/${$("format").value}`, download: "" }).click(),
};
const shortcuts = { " ": "play", t: "forward", b: "backward", escape: "stop", d: "doubt", n: "add", i: "from", a: "absent", c: "clear" };

function onKey(event) {
  if (event.target.matches(".label, #number, select") || event.altKey) return;
  const key = event.key.toLowerCase();
  const stride = event.shiftKey ? 10 : 1;
  const press = (id) => id && (() => $(id).disabled || commands[id]());
  const moves = {
    arrowleft: () => go(wanted - stride),
    arrowright: () => go(wanted + stride),
    arrowup: () => chooseNext(-1),
    arrowdown: () => chooseNext(1),
    home: () => go(state.first),
    end: () => go(state.last),
  };
  const action = event.ctrlKey || event.metaKey ? key === "z" && press("undo") : (moves[key] ?? press(shortcuts[key]));
  if (!action) return;
  event.preventDefault();
  queue(action);
}

await refresh();
chosen = state.targets[0]?.id ?? null;
playing = state.live;
panes = state.sensors.map(
  ([sensor, size]) =>
    new Pane(sensor, size, {
      onPress: () => go(shown.frame),
      onClick: (target) => target && choose(target),
      onBox: (box) => {
        const { frame } = shown;
        queue(async () => choose(await change("draw", { target: chosen, frame, sensor, box })));
      },
    }),
);
$("pictures").append(...panes.map((pane) => pane.canvas));
for (const [id, command] of Object.entries(commands)) $(id).onclick = () => queue(command);
$("scrub").oninput = () => go($("scrub").valueAsNumber);
$("number").onchange = () => {
  go(Math.round($("number").valueAsNumber) || 0);
  $("number").blur();
};
addEventListener("keydown", onKey);
addEventListener("resize", render);
await load(state.live ? state.last : state.first);
tick();
