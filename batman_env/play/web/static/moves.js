// The buttons that lie over the lit spaces.
"use strict";

const moveButtons = () => [...document.querySelectorAll(".move")];

function clearMoves() {
  moveButtons().forEach((button) => button.remove());
}

/** The second click of a double click would answer the next question, unread. */
const onSingleClick = (act) => (event) => event.detail < 2 && act();

function showMoves(moves, choose) {
  clearMoves();
  for (const { action, about, level, x, y, size } of moves) {
    const picture = byId("levels").children[level].firstChild;
    const { width, height } = picture.querySelector("svg").viewBox.baseVal;
    const title = `Space ${action}${about && ": "}${about}`;
    const onclick = onSingleClick(() => choose(action));
    const button = element("button", { className: "move", title, onclick });
    button.setAttribute("aria-label", title);
    button.dataset.action = action;
    Object.assign(button.style, {
      left: `${(100 * x) / width}%`,
      top: `${(100 * y) / height}%`,
      width: `${(100 * size) / width}%`,
      height: `${(100 * size) / height}%`,
    });
    picture.append(button);
  }
}

/** Go to the nearest lit space in a direction. The first press begins at the player's figure. */
function steer([across, down], figure) {
  const middle = (thing) => {
    const { left, top, width, height } = thing.getBoundingClientRect();
    return [left + width / 2, top + height / 2];
  };
  const from = document.activeElement.matches(".move") ? document.activeElement : null;
  const [x, y] = middle(from ?? figure);
  const cost = (button) => {
    const [toX, toY] = middle(button);
    const ahead = (toX - x) * across + (toY - y) * down;
    const aside = Math.abs((toX - x) * down + (toY - y) * across);
    if (ahead > 10) return ahead + 3 * aside;
    return 1e6 + Math.hypot(ahead, aside);
  };
  const [best] = moveButtons().sort((one, other) => cost(one) - cost(other));
  best?.focus();
}
