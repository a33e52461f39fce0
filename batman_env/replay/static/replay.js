// The replay's controls. page.py describes the data.
const { pieces, panels, texts, steps } = JSON.parse(byId("data").textContent);
const levelCount = byId("levels").children.length;
const last = steps.length - 1;
let at = 0;
let timer = null;

function goTo(step) {
  at = Math.max(0, Math.min(last, step));
  const [told, advice, ...shown] = steps[at][byId("eyes").selectedIndex];
  const svgOf = (panel) => panels[panel].map((piece) => pieces[piece]).join("") + "</svg>";
  showPanels(shown.map(svgOf), levelCount);
  byId("told").textContent = texts[told];
  byId("advice").textContent = texts[advice];
  byId("scrub").value = at;
  byId("place").textContent = `${at} / ${last}`;
  if (at === last) pause();
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function playOrPause() {
  if (timer !== null) return pause();
  timer = setInterval(() => goTo(at + 1), Number(byId("play").dataset.pause));
  byId("play").textContent = "Pause";
  goTo(at === last ? 0 : at + 1);
}

function jumpTo(step) {
  pause();
  goTo(step);
}

byId("back").onclick = () => jumpTo(at - 1);
byId("next").onclick = () => jumpTo(at + 1);
byId("play").onclick = playOrPause;
byId("scrub").oninput = (event) => jumpTo(Number(event.target.value));
byId("eyes").onchange = () => goTo(at);

document.onkeydown = (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const step = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: last }[event.key];
  if (step !== undefined) jumpTo(step);
  else if (event.key === " " && !event.target.matches("button, select")) playOrPause();
  else return;
  event.preventDefault();
};

goTo(0);
