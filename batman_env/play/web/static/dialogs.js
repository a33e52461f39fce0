// The dialogs for a new game and for the rules.
"use strict";

function fillSetup(setup) {
  const rows = [0, 1, 2].map((index) => {
    const select = element("select", {}, ...setup.agents.map((name) => new Option(name, name)));
    select.value = setup.opponents[index] ?? setup.opponents[0];
    return element("label", { className: "row" }, `Opponent ${index + 1}`, select);
  });
  byId("opponents").replaceChildren(...rows);
  byId("players").value = setup.players;
  byId("players").onchange = () =>
    rows.forEach((row, index) => (row.hidden = index + 1 >= byId("players").value));
  byId("players").onchange();

  byId("key").replaceChildren(
    ...setup.key.map(([svg, meaning]) =>
      element("li", {}, element("span", { innerHTML: svg, ariaHidden: true }), meaning),
    ),
  );
}

function chosenSetup() {
  const selects = byId("opponents").querySelectorAll("label:not([hidden]) select");
  const opponents = [...selects].map((select) => select.value);
  return { players: Number(byId("players").value), opponents };
}

function openSetup(hasGame, trouble = "") {
  byId("close-setup").hidden = !hasGame;
  alertWith("setup-trouble", trouble);
  if (!byId("setup").open) byId("setup").showModal();
}

function openRules(primer) {
  const paragraphs = primer.flatMap(([heading, text]) => [
    element("h3", {}, heading),
    element("p", {}, text),
  ]);
  byId("primer").replaceChildren(...paragraphs);
  byId("rules").showModal();
}

function alertWith(id, message) {
  Object.assign(byId(id), { textContent: message, hidden: !message });
  if (message) byId(id).scrollIntoView({ block: "nearest" });
}

byId("close-setup").onclick = () => byId("setup").close();
byId("close-rules").onclick = () => byId("rules").close();
