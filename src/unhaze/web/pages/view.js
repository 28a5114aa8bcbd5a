import { ask, byId, inTurn } from "./page.js";

let state = await ask("state");
let version = 0;
const figures = [...byId("eyes").children].slice(0, state.eyes);
const wanted = () => ({ method: byId("method").value, strength: Number(byId("strength").value) });

function show() {
  byId("kind").options[1].disabled = !state.has_transmission;
  if (!state.has_transmission) byId("kind").value = "clear";
  figures.forEach((figure, eye) => {
    figure.querySelector(".after").src = `picture/${byId("kind").value}/${eye}?${version}`;
  });
  const visibility = state.visibility_m ? [`Visibility is about ${state.visibility_m.toFixed(0)} m.`] : [];
  byId("notices").textContent = [...visibility, ...state.notices].join(" ");
}

function setControls() {
  byId("method").value = state.method;
  byId("strength").value = byId("amount").value = state.strength;
}

// A drag queues many of these, and all but the first and the last find nothing to do.
async function dehaze() {
  const settings = wanted();
  if (settings.method === state.method && settings.strength === state.strength) return;
  byId("status").textContent = "Working…";
  const answer = await ask("dehaze", settings);
  byId("status").textContent = "";
  if (!answer) return setControls();
  state = answer;
  version += 1;
  show();
}

async function save() {
  const answer = await ask("save", wanted());
  byId("status").textContent = answer ? [`Saved ${answer.saved.join(" and ")}`, ...answer.notices].join("; ") : "";
}

byId("name").textContent = document.title = state.name;
byId("method").append(...state.methods.map((name) => new Option(name, name)));
figures[0].querySelector("span").hidden = state.eyes === 1;
figures.forEach((figure, eye) => {
  figure.hidden = false;
  figure.querySelector(".before").src = `picture/hazy/${eye}`;
});
byId("method").addEventListener("change", () => inTurn(dehaze));
byId("strength").addEventListener("input", () => {
  byId("amount").value = byId("strength").value;
  inTurn(dehaze);
});
byId("kind").addEventListener("change", show);
byId("save").addEventListener("click", () => inTurn(save));
setControls();
show();
