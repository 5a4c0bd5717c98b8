// A distribution as bars, with the pinned setting's as an outline over the same bars.

const MOST_BARS = 90;

// The greatest number of which both are whole multiples; 0 if either is 0.
function commonSpacing(a, b) {
  if (!a || !b) return 0;
  const tiny = 1e-9 * Math.min(a, b);
  while (b > tiny) [a, b] = [b, Math.abs(a - b * Math.round(a / b))];
  return Number(a.toPrecision(12));
}

// The least round width that needs no more bars, as `bar_width` in histogram.py has it.
function barWidth(low, high, spacing) {
  for (
    let unit = spacing || 10 ** Math.floor(Math.log10((high - low || 1) / MOST_BARS));
    ;
    unit *= 10
  ) {
    const fits = (width) => unitsIn(high, width) - unitsIn(low, width) < MOST_BARS;
    const width = [unit, 2 * unit, 4 * unit].find(fits);
    if (width) return width;
  }
}

// Bars that cover all the curves. Each has its sides, and the values `from` and `to` that it holds
// and that can happen. It counts what is more than `after`, up to `to`.
function sharedBars(curves) {
  const spacing = curves.map((curve) => curve.spacing).reduce(commonSpacing);
  const low = Math.min(...curves.map((curve) => curve.shown[0]));
  const high = Math.max(...curves.map((curve) => curve.shown[1]));
  const least = Math.min(...curves.map((curve) => curve.least ?? -Infinity));
  const most = Math.max(...curves.map((curve) => curve.most ?? Infinity));
  const width = barWidth(low, high, spacing);
  const first = unitsIn(low, width);
  const bars = Array.from({ length: unitsIn(high, width) - first + 1 }, (_, i) => {
    const [start, next] = [(first + i) * width, (first + i + 1) * width];
    return {
      left: start - spacing / 2,
      right: next - spacing / 2,
      after: start - spacing,
      from: Math.max(start, least),
      to: Math.min(next - spacing, most),
    };
  });
  return { bars, width, spacing };
}

const chanceOfBar = (curve, bar) => chanceBetween(curve, bar.after, bar.to);

// The lines of a bar's read-out. Either curve may be absent.
function describeBar(bar, step, curve, pinned) {
  const digits = clamp(Math.ceil(Math.log10(Math.abs(bar.to) / step + 1)) + 2, 3, 15);
  const [from, to] = [bar.from, bar.to].map((value) => numberText(value, digits));
  const both = (read) => {
    const [now, was] = [curve, pinned].map((each) => each && estimateText(read(each)));
    return [now, was && (now ? `(pinned: ${was})` : `${was} (pinned)`)].filter(Boolean).join(" ");
  };
  return [
    `${from === to ? `exactly ${from}` : `${from} to ${to}`}: ${both((each) => chanceOfBar(each, bar))}`,
    `${to} or less: ${both((each) => chanceOfAtMost(each, bar.to))}`,
  ].join("\n");
}

// Call `point` with the number of the bar that the pointer or the arrow keys are at, or with -1.
function followReader(chart, count, barAt, point) {
  let active = -1;
  const go = (index) => point((active = index === null ? -1 : clamp(index, 0, count - 1)));
  for (const kind of ["pointermove", "pointerdown"])
    chart.addEventListener(kind, (event) => go(barAt(event)));
  chart.addEventListener("pointerleave", (event) => event.pointerType === "touch" || go(null));
  chart.addEventListener("blur", () => go(null));
  chart.addEventListener("keydown", (event) => {
    const moves = { ArrowLeft: active - 1, ArrowRight: active + 1, Home: 0, End: count };
    if (!(event.key in moves)) return;
    event.preventDefault();
    go(moves[event.key]);
  });
}

function barShape(bar, chance, x, y) {
  const full = x(bar.right) - x(bar.left);
  const gap = full < 3 ? 0 : Math.max(1, full / 8);
  return svg("rect", {
    class: "bar",
    x: x(bar.left) + gap / 2,
    width: full - gap,
    y: y(chance),
    height: y(0) - y(chance),
  });
}

function outline(bars, chances, x, y) {
  const steps = bars.map((bar, i) => `V${y(chances[i])}H${x(bar.right)}`).join("");
  return svg("path", { class: "was", d: `M${x(bars[0].left)},${y(0)}${steps}V${y(0)}` });
}

function meanMark(at, bottom, pixels) {
  return [
    svg("line", { class: "mark", x1: at, x2: at, y1: MARGIN.top - 5, y2: bottom }),
    svg("text", { class: "mark", x: clamp(at, 80, pixels - 30), y: 11 }, "average"),
  ];
}

// The figure, or null if there would be just one bar. Either curve may be absent.
function histogram(pixels, axis, mean, curve, pinned) {
  const { bars, width, spacing } = sharedBars([curve, pinned].filter(Boolean));
  if (bars.length < 2) return null;
  const [now, was] = [curve, pinned].map((each) =>
    each ? bars.map((bar) => chanceOfBar(each, bar).chance) : [],
  );
  const across = {
    low: bars[0].left - width / 4,
    high: bars.at(-1).right + width / 4,
    title: width > spacing ? `${axis} (each bar spans ${numberText(width)})` : axis,
    least: spacing,
    text: numberText,
  };
  const up = { low: 0, high: 1.06 * Math.max(...now, ...was), title: "chance", text: percentText };
  const { chart, x, y, valuesAt } = frame(pixels, pixels < 500 ? 220 : 270, across, up);
  const shapes = now.map((chance, i) => barShape(bars[i], chance, x, y));
  chart.append(...shapes, ...(pinned ? [outline(bars, was, x, y)] : []));
  if (mean !== null && across.low <= mean && mean <= across.high)
    chart.append(...meanMark(x(mean), y(0), pixels));

  const tip = html("div", { class: "tip", role: "status" });
  const barAt = (event) => Math.floor((valuesAt(event)[0] - bars[0].left) / width);
  followReader(chart, bars.length, barAt, (index) => {
    shapes.forEach((shape, i) => shape.classList.toggle("active", i === index));
    const bar = bars[index];
    if (bar) showTip(tip, x(bar.left + width / 2), describeBar(bar, width, curve, pinned));
    else tip.replaceChildren();
  });
  fill(
    chart,
    { tabindex: 0, "aria-label": `Chances by ${axis}. The arrow keys read out each bar.` },
    [],
  );
  return html("figure", { class: "histogram" }, chart, tip);
}

// Fill a holder from its own data, and from the pinned setting's. It may lack either.
function drawDistribution(holder) {
  const [data, pinned] = [holder.dataset.chart, holder.dataset.pinned].map(
    (text) => text && JSON.parse(text),
  );
  const { axis, question } = data ?? pinned;
  const curves = [data?.curve, pinned?.curve];
  const pixels = Math.max(holder.clientWidth, LEAST_WIDTH);
  const figure = axis && histogram(pixels, axis, data?.mean ?? null, ...curves);
  const box =
    question.length && questionBox(`ask.${holder.parentElement.dataset.key}`, question, ...curves);
  holder.replaceChildren(...[figure, box].filter(Boolean));
}
