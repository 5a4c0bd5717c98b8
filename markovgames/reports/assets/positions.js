// Entering a position, and finding it in a policy.
// A position is a list of texts, one for each control. A rule covers `length` positions that
// differ only by counting up in the last of them.

const MOST_BUTTONS = 8;
const MOST_SUGGESTIONS = 300;
// The spots on each face of a die, among nine places that run row by row.
const PIPS = {
  1: [4],
  2: [2, 6],
  3: [2, 4, 6],
  4: [0, 2, 6, 8],
  5: [0, 2, 4, 6, 8],
  6: [0, 2, 3, 5, 6, 8],
};

const isWhole = (text) => /^-?\d+$/.test(text);

// Without what makes no difference: case, commas, brackets, quotes, and the zeros of 040 or 4.0.
function tidy(text) {
  const words = text
    .toLowerCase()
    .replaceAll("−", "-")
    .split(/[\s,()[\]{}'"]+/)
    .filter(Boolean);
  const isNumber = (word) => word.length < 16 && /^[-+]?\d*\.?\d+$/.test(word);
  return words.map((word) => (isNumber(word) ? Number(word) : word)).join(" ");
}

// The items of a set, or the dice, however they are typed: "1, 3, 3", "3 1 3" or "133".
function itemsOf(control, text) {
  const known = (item) => control.items.find((each) => tidy(each) === tidy(item));
  const inside = text.trim().replace(/^[([{]([^()]*)[)\]}]$/, "$1");
  const split = (item, pattern) => (known(item) ? [item] : (item.match(pattern) ?? []));
  const letters = control.items.length && control.items.every((each) => each.length === 1);
  const items = (inside.match(/\([^)]*\)|[^,(]+/g) ?? []).flatMap((item) =>
    item.startsWith("(") ? [item] : split(item, letters && tidy(item) !== "none" ? /\S/g : /\S+/g),
  );
  return items
    .map((item) => known(item) ?? item)
    .filter((item) => known(item) || tidy(item) !== "none");
}

// The same for all the ways to type one value.
function keyOf(control, text) {
  return control.kind === "text" ? tidy(text) : itemsOf(control, text).map(tidy).sort().join();
}

class Policy {
  constructor({ controls, rules, actions, is_at_once: isAtOnce }) {
    this.isAtOnce = isAtOnce;
    this.controls = controls;
    this.keys = controls.map(() => new Map()); // of the texts that have been met
    const none = new Map();
    const byAction = (pairs) =>
      pairs.length ? new Map(pairs.map(([action, figure]) => [actions[action], figure])) : none;
    this.rules = rules.map(([parts, length, player, action, ties = [], worths = [], mix = []]) => ({
      parts,
      length,
      player,
      action: actions[action],
      ties: ties.map((each) => actions[each]),
      worths: byAction(worths),
      mix: byAction(mix),
    }));
    this.chosen = [...new Set(this.rules.map((rule) => rule.action))];
    this.byHead = groupBy(this.rules, (rule) => this.head(rule.parts));
  }

  key(field, text) {
    if (!this.keys[field].has(text)) this.keys[field].set(text, keyOf(this.controls[field], text));
    return this.keys[field].get(text);
  }

  head(parts) {
    return parts
      .slice(0, -1)
      .map((text, field) => this.key(field, text))
      .join("\n");
  }

  // Whether a rule holds for this value of a field.
  covers(rule, field, text) {
    const [first, value] = [rule.parts[field], text].map((each) => this.key(field, each));
    if (rule.length === 1 || field < rule.parts.length - 1) return first === value;
    return isWhole(value) && value - first >= 0 && value - first < rule.length;
  }

  // The rules for a position: one, or one for each player who chooses at once.
  // If positions differ only by what `tidy` drops, an exact spelling wins.
  find(parts) {
    const alike = this.byHead.get(this.head(parts)) ?? [];
    const found = alike.filter((rule) => this.covers(rule, parts.length - 1, parts.at(-1)));
    const exactParts = (rule) => rule.parts.filter((part, i) => part === parts[i].trim()).length;
    const [best] = found.sort((a, b) => exactParts(b) - exactParts(a));
    return found.filter((rule) => rule.parts.every((part, i) => part === best.parts[i]));
  }

  // Each field in which just one other value would make this a position, with that value.
  repairs(parts) {
    const found = parts.map(() => new Set());
    for (const rule of this.rules) {
      const differing = [...parts.keys()].filter(
        (field) => !this.covers(rule, field, parts[field]),
      );
      if (differing.length !== 1) continue;
      found[differing[0]].add(rule.parts[differing[0]]);
      if (rule.length > 1 && differing[0] === parts.length - 1) found.at(-1).add(null);
    }
    return found.flatMap((values, field) => (values.size === 1 ? [[field, ...values]] : []));
  }

  values(field) {
    return [...new Set(this.rules.map((rule) => rule.parts[field]))];
  }
}

function dieButton(face, verb, onClick, hasPips) {
  const pip = (place) =>
    svg("circle", { cx: 3 + 3 * (place % 3), cy: 3 + 3 * Math.floor(place / 3), r: 1.1 });
  const picture = hasPips ? svg("svg", { viewBox: "0 0 12 12" }, ...PIPS[face].map(pip)) : face;
  return button(picture, onClick, { "aria-label": `${verb} ${face}`, class: hasPips ? "die" : "" });
}

// Each of these gives the rows of buttons under an input that holds `text`. They `enter` another.

function diceButtons(control, text, enter) {
  const dice = itemsOf(control, text);
  const hasPips = control.items.every((face) => face in PIPS);
  const put = (faces) => enter(faces.join(", "));
  const kept = dice.length < control.most ? dice : []; // after a full hand, a new one begins
  const add = (face) => put([...kept, face]);
  const held = dice.map((face, i) =>
    dieButton(face, "remove", () => put(dice.toSpliced(i, 1)), hasPips && face in PIPS),
  );
  for (const die of held) die.setAttribute("aria-pressed", true);
  return [
    held,
    ["Add:", ...control.items.map((face) => dieButton(face, "add", () => add(face), hasPips))],
  ];
}

function setButtons(control, text, enter) {
  const held = itemsOf(control, text);
  const toggle = (item) =>
    enter(control.items.filter((each) => held.includes(each) !== (each === item)).join(", "));
  return [
    control.items.map((item) =>
      button(item, () => toggle(item), { "aria-pressed": held.includes(item) }),
    ),
  ];
}

function valueButtons(values, text, enter) {
  return [
    values.map((value) =>
      button(value || "none", () => enter(value), { "aria-pressed": tidy(value) === tidy(text) }),
    ),
  ];
}

// The labelled input for one field, with buttons if there are few things to pick, and else with
// suggestions. `show` sets its text, and `enter` is called with what the reader enters.
function fieldBox(control, values, listId, enter) {
  const input = html("input", { name: control.name, autocomplete: "off" });
  const picker = html("div");
  const box = html("div", {}, html("label", {}, control.name, input), picker);
  let rowsFor = () => [];
  if (control.items.length) {
    box.classList.add("wide");
    rowsFor = (text) => (control.kind === "dice" ? diceButtons : setButtons)(control, text, enter);
  } else if (values.every((value) => value === "" || (isWhole(value) && value.length < 16))) {
    input.type = "number";
  } else if (values.length <= MOST_BUTTONS) {
    rowsFor = (text) => valueButtons(values, text, enter);
  } else {
    box.append(
      html(
        "datalist",
        { id: listId },
        ...values.slice(0, MOST_SUGGESTIONS).map((value) => html("option", { value })),
      ),
    );
    input.setAttribute("list", listId);
  }
  input.addEventListener("input", () => enter(input.value));
  function show(text) {
    if (input.value !== text) input.value = text;
    const focused = picker.contains(document.activeElement) && document.activeElement;
    picker.replaceChildren(
      ...rowsFor(text).map((row) => html("div", { class: "options" }, ...row)),
    );
    const name = (node) => node.getAttribute("aria-label") ?? node.textContent;
    if (focused)
      [...picker.querySelectorAll("button")].find((each) => name(each) === name(focused))?.focus();
  }
  return { box, show };
}
