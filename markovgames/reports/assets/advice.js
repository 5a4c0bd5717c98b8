// The box that gives the best choice in a position, and the map of the positions around it.

const ACTION_COLOURS = [
  "#4f83d6",
  "#e8a33d",
  "#3fa784",
  "#cc79a7",
  "#8f7ad8",
  "#d5603a",
  "#56b4e9",
  "#8d949e",
];
const MOST_TIES_NAMED = 4;

// Each choice with how often a mix takes it, and with its worth, as far as the rule has those.
function choiceTable(rule, worthName) {
  const columns = [
    ["how often", rule.mix, "never"],
    [worthName, rule.worths],
  ].filter(([, cells]) => cells.size);
  if (!columns.length) return "";
  const isChosen = (action) => [rule.action, ...rule.ties, ...rule.mix.keys()].includes(action);
  const row = (tag, cells, attributes) =>
    html("tr", attributes, ...cells.map((cell) => html(tag, {}, cell)));
  const rows = [...new Set([...rule.mix.keys(), ...rule.worths.keys()])].map((action) => {
    const figures = columns.map(([, cells, absent]) => cells.get(action) ?? absent);
    return row("td", [action, ...figures], isChosen(action) ? { class: "chosen" } : {});
  });
  const header = row("th", ["choice", ...columns.map(([name]) => name)]);
  return html("div", { class: "worths", tabindex: 0 }, html("table", {}, header, ...rows));
}

function verdict(rule, data) {
  const best = [rule.action, ...rule.ties];
  const named = best.length > MOST_TIES_NAMED ? `any of ${best.length} choices` : best.join(" or ");
  const lead = `${data.prompts[rule.player]} is ${rule.ties.length ? "a tie: " : ""}`;
  return [
    html("p", {}, lead, html("b", {}, rule.mix.size ? "a random mix" : named)),
    choiceTable(rule, data.worths[rule.player]),
    rule.ties.length
      ? html("p", { class: "note" }, `The other figures on this page assume “${rule.action}”.`)
      : "",
  ];
}

function noVerdict(policy, parts, enter, isComplete) {
  const offers = policy
    .repairs(parts)
    .map(([field, value]) =>
      button(`${policy.controls[field].name}: ${value || "none"}`, () =>
        enter(parts.with(field, value)),
      ),
    );
  const late = isComplete ? "" : " Or it comes too late in the turn for this page.";
  const why = `Play never reaches this position, or there is nothing to choose in it.${late}`;
  return [
    html("p", { class: "note" }, why),
    ...(offers.length ? [html("div", { class: "options note" }, "Did you mean", ...offers)] : []),
  ];
}

// The fields to draw across and up the map, or null. Both hold whole numbers: up is the last such
// field, and across is the one of the others that has the most values.
function mapFields(policy) {
  const counted = (values, i) =>
    policy.controls[i].kind === "text" && values.every(isWhole) ? values.length : 0;
  const counts = policy.controls.map((_, i) => counted(policy.values(i), i));
  if (policy.rules.some((rule) => rule.length > 2)) counts[counts.length - 1] = Infinity;
  const up = counts.findLastIndex((count) => count > 2);
  const most = Math.max(0, ...counts.slice(0, Math.max(up, 0)));
  return most > 2 && !policy.isAtOnce ? [counts.indexOf(most), up] : null;
}

function mapAxis(title, values) {
  const [low, high] = [Math.min, Math.max].map((extreme) => values.reduce((a, b) => extreme(a, b)));
  return { title, low: low - 0.5, high: high + 0.5, least: 1, text: numberText };
}

// The best action by colour over two fields, with the other fields as in `parts`.
function drawMap(holder, policy, [across, up], parts, enter) {
  const names = policy.controls.map((control) => control.name);
  const fixed = [...parts.keys()].filter((i) => i !== across && i !== up);
  const cellOf = (rule) => ({
    action: rule.action,
    x: Number(tidy(rule.parts[across])),
    y: Number(tidy(rule.parts[up])),
    height: up === parts.length - 1 ? rule.length : 1,
  });
  const cells = policy.rules
    .filter((rule) => fixed.every((i) => policy.covers(rule, i, parts[i])))
    .map(cellOf);
  const byAction = groupBy(cells, (cell) => cell.action);
  const isMap =
    new Set(cells.map((cell) => cell.x)).size > 1 && byAction.size <= ACTION_COLOURS.length;
  if (!isMap) return holder.replaceChildren();
  const { chart, x, y, valuesAt } = frame(
    Math.max(holder.clientWidth, LEAST_WIDTH),
    300,
    mapAxis(
      names[across],
      cells.map((cell) => cell.x),
    ),
    mapAxis(
      names[up],
      cells.flatMap((cell) => [cell.y, cell.y + cell.height - 1]),
    ),
  );
  const box = (cell) =>
    `M${x(cell.x - 0.5)},${y(cell.y - 0.5)}H${x(cell.x + 0.5)}V${y(cell.y + cell.height - 0.5)}H${x(cell.x - 0.5)}Z`;
  const legend = html("p", { class: "legend" });
  // Where all the actions have a colour, each keeps its own from one map to the next.
  const coloured =
    policy.chosen.length <= ACTION_COLOURS.length ? policy.chosen : [...byAction.keys()];
  coloured.forEach((action, i) => {
    if (!byAction.has(action)) return;
    chart.append(
      svg("path", { d: byAction.get(action).map(box).join(""), fill: ACTION_COLOURS[i] }),
    );
    legend.append(html("span", { style: `--kind:${ACTION_COLOURS[i]}` }, action));
  });
  if (policy.find(parts).length)
    chart.append(svg("path", { class: "cursor", d: box(cellOf({ parts, length: 1 })) }));

  const tip = html("div", { class: "tip" });
  const named = (position, fields) =>
    fields.map((i) => `${names[i]}:\u00a0${position[i] || "none"}`).join(", ");
  const pointedAt = (event) => {
    const [first, second] = valuesAt(event).map((value) => String(Math.round(value)));
    return parts.with(across, first).with(up, second);
  };
  chart.addEventListener("pointermove", (event) => {
    const position = pointedAt(event);
    const [rule] = policy.find(position);
    showTip(
      tip,
      x(Number(position[across])),
      rule ? `${rule.action}\n${named(position, [across, up])}` : "",
    );
  });
  chart.addEventListener("pointerleave", () => tip.replaceChildren());
  chart.addEventListener("click", (event) => enter(pointedAt(event)));
  const caption = `The choice by ${names[across]} and ${names[up]}`;
  chart.setAttribute("aria-label", caption);
  const others = fixed.length ? ` (${named(parts, fixed)})` : "";
  holder.replaceChildren(
    chart,
    legend,
    html("figcaption", { class: "note aside" }, `${caption}${others}.`),
    tip,
  );
}

// The position that the reader entered is kept in the link, and so stays while the sliders move.
function buildAdvice(holder) {
  const source = holder.querySelector("script");
  const data = JSON.parse(source.textContent);
  const policy = new Policy(data);
  const names = data.controls.map((control) => `at.${control.name}`);
  const mapped = mapFields(policy);
  const answer = html("div", { class: "verdict", role: "status" });
  const map = html("figure", { class: "map" });
  let position = names.map((name, i) => link.get(name) ?? data.example[i]);
  const fields = data.controls.map((control, i) =>
    fieldBox(control, policy.values(i), `values-${i}`, (text) => enter(position.with(i, text))),
  );
  function show() {
    fields.forEach((field, i) => field.show(position[i]));
    const rules = policy.find(position);
    answer.replaceChildren(
      ...(rules.length
        ? rules.flatMap((rule) => verdict(rule, data))
        : noVerdict(policy, position, enter, data.is_whole)),
    );
    if (mapped) drawMap(map, policy, mapped, position, enter);
  }
  function enter(parts) {
    position = parts;
    names.forEach((name, i) => link.set(name, parts[i]));
    link.save();
    show();
  }
  const prompt = html("p", {}, "Enter a position to see what to do there.");
  const form = html(
    "div",
    {},
    prompt,
    html("div", { class: "fields" }, ...fields.map((field) => field.box)),
  );
  holder.replaceChildren(source, form, answer, map);
  show();
}
