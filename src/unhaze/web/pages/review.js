import { ask, byId, inTurn } from "./page.js";

const frames = (await ask("frames")) ?? [];
let shown = [];
let current;

const stateOf = (frame) => ((frame.decision ?? frame.reasons.length === 0) ? "kept" : "rejected");

function verdictOf(frame) {
  const reasons = frame.reasons.join(", ");
  if (frame.decision === null) return reasons ? `Rejected: ${reasons}` : "Kept";
  const mine = frame.decision ? "Kept by you" : "Rejected by you";
  return reasons ? `${mine} (screening: ${reasons})` : mine;
}

function titleOf(frame) {
  if (frame.shot_frames[1] - frame.shot_frames[0] === 1) return frame.source;
  const time = new Date(1000 * Math.max(frame.time_s, 0)).toISOString().slice(11, 21);
  return `${frame.source} at ${time}`;
}

function showVerdict(frame, element) {
  element.textContent = verdictOf(frame);
  element.className = stateOf(frame);
}

function makeRow(frame) {
  const [row, image, text, title, verdict] = ["li", "img", "div", "span", "span"].map((tag) =>
    document.createElement(tag),
  );
  Object.assign(image, { loading: "lazy", alt: "", src: `preview/${frame.id}/frame` });
  title.textContent = titleOf(frame);
  showVerdict(frame, verdict);
  text.append(title, verdict);
  row.append(image, text);
  row.addEventListener("click", () => inTurn(() => select(frame)));
  Object.assign(frame, { row, verdict });
}

function select(frame) {
  current?.row.removeAttribute("aria-current");
  current = frame;
  const kept = frames.filter((each) => stateOf(each) === "kept").length;
  byId("counts").textContent = `${kept} kept, ${frames.length - kept} rejected`;
  byId("empty").hidden = Boolean(frame);
  byId("current").hidden = !frame;
  if (!frame) return;
  frame.row.ariaCurrent = "true";
  frame.row.scrollIntoView({ block: "nearest" });
  byId("title").textContent = titleOf(frame);
  showVerdict(frame, byId("verdict"));
  for (const kind of ["frame", "depth", "hazy"]) byId(kind).src = `preview/${frame.id}/${kind}`;
}

const move = (step) => select(shown[shown.indexOf(current) + step] ?? current);

async function decide(keep) {
  if (!current || !(await ask("decision", { id: current.id, keep }))) return;
  current.decision = keep;
  showVerdict(current, current.verdict);
  move(keep === null ? 0 : 1);
}

// A frame stays listed after a decision, so that a slip can be taken back.
function filter() {
  shown = frames.filter((frame) => ["all", stateOf(frame)].includes(byId("filter").value));
  byId("frames").replaceChildren();
  for (const frame of shown) byId("frames").append(frame.row);
  select(shown[0]);
}

const actions = {
  k: () => decide(true),
  r: () => decide(false),
  u: () => decide(null),
  arrowdown: () => move(1),
  arrowright: () => move(1),
  arrowup: () => move(-1),
  arrowleft: () => move(-1),
};
for (const [id, key] of Object.entries({ keep: "k", reject: "r", undo: "u" })) {
  byId(id).addEventListener("click", () => inTurn(actions[key]));
}
document.addEventListener("keydown", (event) => {
  const action = actions[event.key.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
  event.preventDefault();
  inTurn(action);
});
byId("filter").addEventListener("change", (event) => {
  event.target.blur();
  inTurn(filter);
});

frames.forEach(makeRow);
filter();
