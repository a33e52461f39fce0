// The review: a graph of the chances to win, with each mistake marked on its player's line.
const DASHES = ["", "7 3", "2 4", "9 3 2 3"]; // No seat is told by its colour alone.

/** Only numbers go into this text. */
function lineSvg(seat, points, width, height) {
  const line = `<polyline points="${points}" stroke-dasharray="${DASHES[seat]}"/>`;
  const frame = `viewBox="0 0 ${width} ${height}" preserveAspectRatio="none" aria-hidden="true"`;
  return `<svg class="line seat-${seat}" ${frame}>${line}</svg>`;
}

function drawReview({ chances, players, mistakes, caveat }, onFrame, onMistake) {
  const plot = byId("plot");
  const frames = Math.max(chances.length - 1, 1);
  const rows = players.map(({ name, loss, luck }, seat) => {
    const points = chances.map((row, frame) => `${frame},${100 - row[seat]}`).join(" ");
    plot.insertAdjacentHTML("beforeend", lineSvg(seat, points, frames, 100));
    const sample = element("span", { innerHTML: lineSvg(seat, "0,1 1,1", 1, 2) });
    return [element("span", { className: "who" }, sample, name), "", luck, loss];
  });
  fillTable(byId("standings"), [["", "Now", "Luck", "Losses"], ...rows]);

  for (const mistake of mistakes) {
    const { event, player, told } = mistake;
    const onclick = (click) => {
      click.stopPropagation();
      onMistake(mistake);
    };
    const dot = element("button", { className: `dot seat-${player}`, title: told, onclick }, player);
    dot.tabIndex = -1; // The list has the same buttons.
    dot.style.left = `${(100 * event) / frames}%`;
    dot.style.bottom = `${chances[event][player]}%`;
    plot.append(dot);
    const entry = element("button", { className: `seat-${player}`, onclick }, told);
    entry.dataset.frame = dot.dataset.frame = event;
    byId("mistakes").append(element("li", {}, entry));
  }
  if (!mistakes.length) byId("mistakes").append(element("li", {}, "The judge found none."));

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
