// Shows a drawing's panels. The replay page and the game page share this.
"use strict";

const byId = (id) => document.getElementById(id);
const calm = matchMedia("(prefers-reduced-motion: reduce)");

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Each panel is SVG text, in which the drawing code has escaped every name. */
function showPanels([dice, ...rest], levels) {
  const before = figurePlaces();
  fillSlots(byId("dice"), [dice]);
  fillSlots(byId("levels"), rest.slice(0, levels));
  fillSlots(byId("seats"), rest.slice(levels));
  follow(before);
}

function fillSlots(holder, panels) {
  while (holder.children.length > panels.length) holder.lastChild.remove();
  panels.forEach((svg, index) => {
    if (!holder.children[index]) {
      holder.append(element("div", { className: "slot" }, element("div", { className: "picture" })));
    }
    const slot = holder.children[index];
    if (slot.shown === svg) return;
    slot.firstChild.innerHTML = slot.shown = svg;
    // A large board scrolls, as its spaces would get too small to read or to touch.
    const width = slot.querySelector("svg").viewBox.baseVal.width;
    slot.classList.toggle("wide", width > 700);
    slot.firstChild.style.minWidth = width > 520 ? `${width * 0.6}px` : "";
  });
}

function figurePlaces() {
  const places = new Map();
  for (const figure of document.querySelectorAll("[data-name]")) {
    const { e: x, f: y } = figure.transform.baseVal.getItem(0).matrix;
    const transform = `translate(${x}px, ${y}px)`;
    places.set(figure.dataset.name, { figure, transform, slot: figure.closest(".slot") });
  }
  return places;
}

/** A figure that moved slides to its space, or pops up on the other level. The window follows. */
function follow(before) {
  for (const [name, { figure, transform, slot }] of figurePlaces()) {
    const old = before.get(name);
    if (!old || (old.transform === transform && old.slot === slot)) continue;
    figure.scrollIntoView({ block: "nearest", inline: "nearest" });
    if (calm.matches) continue;
    const from = old.slot === slot ? old.transform : `${transform} scale(0)`;
    figure.animate({ transform: [from, transform] }, { duration: 320, easing: "ease-out" });
  }
}
