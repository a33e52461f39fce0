// The review: a graph of the chances to win, with each mistake marked on its player's line.
const DASHES = ["", "7 3", "2 4", "9 3 2 3"]; // No seat is told by its colour alone.
const DOT_AT_ONE_PERCENT = 9; // pixels across. A dot's area grows with its loss.
const SMALLEST_NUMBERED_DOT = 15;
const LARGEST_DOT = 40;

/** Only numbers go into this text. */
function lineSvg(seat, points, width, height) {
  const line = `<polyline points="${points}" stroke-dasharray="${DASHES[seat]}"/>`;
  const frame = `viewBox="0 0 ${width} ${height}" preserveAspectRatio="none" aria-hidden="true"`;
  return `<svg class="line seat-${seat}" ${frame}>${line}</svg>`;
}

/** A long name may break after a separator and before a capital. */
const breakable = (name) =>
  name.split(/(?<=[:._/])|(?<=[a-z])(?=[A-Z])/).flatMap((word) => [word, element("wbr")]);

function drawReview({ chances, players, mistakes, worst, caveat }, onFrame, onMistake) {
  const plot = byId("plot");
  const frames = Math.max(chances.length - 1, 1);
  const rows = players.map(({ name, loss, luck }, seat) => {
    const points = chances.map((row, frame) => `${frame},${100 - row[seat]}`).join(" ");
    plot.insertAdjacentHTML("beforeend", lineSvg(seat, points, frames, 100));
    const sample = element("span", { innerHTML: lineSvg(seat, "0,1 1,1", 1, 2) });
    return [element("span", { className: "who" }, sample, ...breakable(name)), "", luck, loss];
  });
  fillTable(byId("standings"), [["", "Now", "Luck", "Losses"], ...rows]);

  const button = (mistake, className, text) => {
    const onclick = (click) => {
      click.stopPropagation();
      onMistake(mistake);
    };
    const made = element("button", { className: `${className} seat-${mistake.player}`, onclick }, text);
    made.dataset.frame = mistake.event;
    return made;
  };
  for (const { heading, entries } of mistakes) {
    const items = entries.map((mistake) => element("li", {}, button(mistake, "entry", mistake.told)));
    if (!items.length) items.push(element("li", { className: "small" }, "The judge found none."));
    byId("mistakes").append(element("h2", {}, heading), element("ol", {}, ...items));
  }
  // The small dots come last, so that no large one hides them.
  const all = mistakes.flatMap(({ entries }) => entries).sort((one, other) => other.loss - one.loss);
  for (const mistake of all) {
    const { event, player, loss, told } = mistake;
    const size = Math.min(DOT_AT_ONE_PERCENT * Math.sqrt(100 * loss), LARGEST_DOT);
    const dot = button(mistake, "dot", size >= SMALLEST_NUMBERED_DOT ? player : "");
    dot.title = `Player ${player}. ${told}`;
    dot.tabIndex = -1; // The list has the same buttons.
    const place = { left: `${(100 * event) / frames}%`, bottom: `${chances[event][player]}%` };
    Object.assign(dot.style, { ...place, width: `${size}px`, height: `${size}px` });
    plot.append(dot);
  }
  if (worst) {
    const onclick = () => onMistake(worst);
    Object.assign(byId("worst"), { textContent: worst.told, hidden: false, onclick });
  }

  plot.onclick = ({ clientX }) => {
    const { left, width } = plot.getBoundingClientRect();
    onFrame(Math.round(((clientX - left) / width) * frames));
  };
  byId("caveat").textContent = caveat;
  byId("review").hidden = byId("to-review").hidden = false;
  byId("to-review").onclick = () => byId("review").scrollIntoView();
  document.body.classList.add("with-side");
}

function showChances({ chances }, frame) {
  byId("now").style.left = `${(100 * frame) / Math.max(chances.length - 1, 1)}%`;
  chances[frame].forEach((chance, seat) => {
    byId("standings").rows[seat + 1].cells[1].textContent = `${Math.round(chance)}%`;
  });
  for (const button of document.querySelectorAll("[data-frame]")) {
    button.classList.toggle("current", Number(button.dataset.frame) === frame);
  }
}
