// The game page. The server holds the game, and the address names it, so a reload loses nothing.
"use strict";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

let game = null; // the server's last answer
let asking = false; // whether the person is to decide
let skip = () => {};

async function call(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body) }).catch(
    () => Promise.reject(new Error("The server does not answer. Is batman play still running?")),
  );
  const content = await response.json().catch(() => ({ error: "The server failed." }));
  if (!response.ok) throw Object.assign(new Error(content.error), { status: response.status });
  return content;
}

/** Show the new steps one by one, and then ask. */
async function present(answer) {
  skip();
  game = answer;
  history.replaceState(null, "", `#${game.id}`);
  alertWith("trouble", game.trouble);
  showControls("watching");
  byId("story").replaceChildren();
  game.story.forEach(addToStory);

  let hurried = false;
  for (const step of answer.steps) {
    addToStory([step.player, step.told]);
    const pause = Number(byId("speed").value);
    const ownRoll = step === answer.steps.at(-1) && answer.moves.length; // The prompt tells it.
    if (hurried || !pause || ownRoll) continue;
    show(step, step.told);
    hurried = await new Promise((resolve) => {
      skip = () => resolve(true);
      setTimeout(resolve, pause + step.told.length * (pause / 100), false);
    });
    if (game !== answer) return;
  }
  show(game, game.prompt);
  showControls(game.over ? "over" : game.trouble ? "waiting" : "asking");
}

function show({ panels, levels }, told, advice = "") {
  showPanels(panels, levels);
  byId("told").textContent = told;
  byId("advice").textContent = advice;
}

function addToStory([player, told]) {
  byId("story").prepend(element("li", { className: `seat-${player}` }, told));
}

function showControls(state) {
  asking = state === "asking";
  byId("stage").dataset.state = state;
  byId("told").closest(".caption").classList.toggle("asking", asking);
  byId("hint").hidden = !asking;
  byId("skip").hidden = state !== "watching";
  byId("download").hidden = state !== "over";
  byId("download").href = `api/games/${game.id}/record`;
  showMoves(asking ? game.moves : [], choose);
  const answers = (asking ? game.answers : []).map(({ action, label }, index) => {
    const looks = { title: label, className: index ? "" : "primary" };
    return element("button", { ...looks, onclick: () => choose(action) }, index ? "No" : "Yes");
  });
  byId("answers").replaceChildren(...answers);
  if (asking) ownFigure().scrollIntoView({ block: "nearest", inline: "nearest" });
}

const ownFigure = () => document.querySelector(`[data-name="figure-${game.seat}"]`);
const buttonFor = (action) => document.querySelector(`.move[data-action="${action}"]`);

async function choose(action) {
  if (!asking) return;
  showControls("waiting");
  try {
    await present(await call("POST", `games/${game.id}/actions`, { action, event: game.event }));
  } catch (error) {
    if (error.status === 409) return load(game.id); // Another tab has played.
    alertWith("trouble", error.message);
    showControls("asking");
  }
}

async function hint() {
  const asked = game;
  try {
    const answer = await call("GET", `games/${game.id}/hint`);
    if (game !== asked || !asking) return;
    show(answer, game.prompt, `Hint: ${answer.said}`);
    showControls("asking");
    buttonFor(answer.action)?.focus();
  } catch (error) {
    alertWith("trouble", error.message);
  }
}

async function load(id) {
  try {
    await present(await call("GET", `games/${encodeURIComponent(id)}`));
  } catch (error) {
    openSetup(false, error.message);
  }
}

async function begin(event) {
  event.preventDefault();
  byId("begin").disabled = true;
  try {
    const answer = await call("POST", "games", chosenSetup());
    if (game) call("DELETE", `games/${game.id}`).catch(() => {}); // It may be gone already.
    byId("setup").close();
    document.activeElement.blur();
    present(answer);
  } catch (error) {
    alertWith("setup-trouble", error.message);
  }
  byId("begin").disabled = false;
}

function onKey(event) {
  const elsewhere = document.querySelector("dialog[open]") || event.target.matches("select, ol");
  if (elsewhere || event.altKey || event.ctrlKey || event.metaKey) return;
  const letter = event.key.toLowerCase();
  if (event.key === "Escape") skip();
  else if (!asking) return;
  else if (event.key in ARROWS && game.moves.length) steer(ARROWS[event.key], ownFigure());
  else if (letter === "h") hint();
  else if (letter === "y" || letter === "n") byId("answers").children["yn".indexOf(letter)]?.click();
  else return;
  event.preventDefault();
}

async function start() {
  const setup = await call("GET", "setup");
  document.title = byId("board-name").textContent = setup.board;
  fillSetup(setup);
  if (location.hash.length < 2) show(setup.backdrop, "");
  byId("open-rules").onclick = () => openRules(setup.primers[game?.players ?? setup.players]);
  byId("setup-rules").onclick = () => openRules(setup.primers[byId("players").value]);
  byId("open-setup").onclick = () => openSetup(game !== null);
  byId("setup-form").onsubmit = begin;
  byId("hint").onclick = hint;
  byId("skip").onclick = () => skip();
  byId("speed").value = localStorage.getItem("speed") ?? byId("speed").value;
  byId("speed").onchange = () => localStorage.setItem("speed", byId("speed").value);
  document.onkeydown = onKey;
  window.onhashchange = () => location.reload();
  if (location.hash.length > 1) await load(location.hash.slice(1));
  else openSetup(false);
}

start().catch((error) => alertWith("trouble", error.message));
