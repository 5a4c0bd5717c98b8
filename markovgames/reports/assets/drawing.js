// What the charts share. Text only ever reaches the page as text nodes, never as markup.

const SVG = "http://www.w3.org/2000/svg";
const LEAST_WIDTH = 240;
const TIP_GAP = 14;
const MARGIN = { top: 22, right: 16, bottom: 42, left: 50 };

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS(SVG, tag), attributes, children);
}

function numberText(value, digits = 6) {
  const size = Math.abs(value);
  const extreme = size >= 1e15 || (size > 0 && size < 1e-4);
  const notation = extreme ? "scientific" : size >= 1e6 ? "compact" : "standard";
  return value
    .toLocaleString("en", { notation, maximumSignificantDigits: digits })
    .replace("E", "e");
}

const percentText = (chance) => `${numberText(100 * chance, 3)}%`;

// Only what is certain reads 100%, and only the impossible 0%.
function chanceText(chance) {
  if (chance > 0 && chance < 1e-4) return `1 in ${numberText(1 / chance, 3)}`;
  return chance < 1 && percentText(chance) === "100%" ? "over 99.9%" : percentText(chance);
}

// Of a figure from the pinned one. Chances differ by percentage points.
function differenceText(difference, ofChances) {
  if (difference === 0) return "no\u00a0change";
  const size = numberText(Math.abs(difference) * (ofChances ? 100 : 1), 3);
  return `now ${size}${ofChances ? " points" : ""} ${difference > 0 ? "more" : "less"}`;
}

// As Map.groupBy, which phones of a few years ago lack.
function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

function button(text, onClick, attributes = {}) {
  const node = html("button", { type: "button", ...attributes }, text);
  node.addEventListener("click", onClick);
  return node;
}

// About `count` round numbers from low to high, at least `least` apart.
function ticks(low, high, count, least = 0) {
  const rough = Math.max((high - low) / count, least);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, i) => (first + i) * step);
}

// An empty chart with labelled axes. Each axis is {low, high, title, least, text}.
// `x` and `y` turn values into pixels, and `valuesAt` turns a pointer's place back.
function frame(width, height, across, up) {
  const [left, right] = [MARGIN.left, width - MARGIN.right];
  const [top, bottom] = [MARGIN.top, height - MARGIN.bottom];
  const x = (value) => left + ((value - across.low) / (across.high - across.low)) * (right - left);
  const y = (value) => bottom - ((value - up.low) / (up.high - up.low)) * (bottom - top);
  const chart = svg("svg", { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img" });
  for (const value of ticks(up.low, up.high, 5, up.least)) {
    chart.append(
      svg("line", { class: "grid", x1: left, x2: right, y1: y(value), y2: y(value) }),
      svg("text", { class: "end", x: left - 7, y: y(value) + 4 }, up.text(value)),
    );
  }
  const labelWidth = 25 + 9 * across.text(Number(across.high.toPrecision(2))).length;
  for (const value of ticks(across.low, across.high, (right - left) / labelWidth, across.least)) {
    chart.append(
      svg("line", { class: "grid", x1: x(value), x2: x(value), y1: bottom, y2: bottom + 5 }),
      svg("text", { x: x(value), y: bottom + 18 }, across.text(value)),
    );
  }
  chart.append(
    svg("text", { x: (left + right) / 2, y: height - 4 }, across.title),
    svg("text", { class: "begin", x: 0, y: 11 }, up.title),
  );
  function valuesAt(event) {
    const point = new DOMPoint(event.clientX, event.clientY);
    const place = point.matrixTransform(chart.getScreenCTM().inverse());
    return [
      across.low + ((place.x - left) / (right - left)) * (across.high - across.low),
      up.low + ((bottom - place.y) / (bottom - top)) * (up.high - up.low),
    ];
  }
  return { chart, x, y, valuesAt };
}

// Show text beside a place across a chart, in pixels or, where there is no room, above the chart.
// It stays within the chart's width and the window's height.
function showTip(tip, across, text) {
  tip.textContent = text;
  const chart = tip.parentElement.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = tip;
  const beside = [across + TIP_GAP, across - TIP_GAP - width].find(
    (left) => left >= 0 && left + width <= chart.width,
  );
  const top = beside === undefined ? -height : MARGIN.top;
  tip.style.left = `${beside ?? clamp(across - width / 2, 0, chart.width - width)}px`;
  tip.style.top = `${clamp(top, 2 - chart.top, innerHeight - chart.top - height - 2)}px`;
}

// Pointing at a state fades the arrows that do not touch it.
function enlivenGraph(graph) {
  graph.addEventListener("pointerover", (event) => {
    const node = event.target.closest("[data-node]")?.dataset.node;
    for (const arrow of graph.querySelectorAll("[data-ends]")) {
      const touches = arrow.dataset.ends.split(" ").includes(node);
      arrow.classList.toggle("faded", node !== undefined && !touches);
    }
  });
}
