// Reading chances from a distribution's table: see curve.py.
// An estimate is {chance, low, high}. The three differ only between two entries of the table.

const SAME = 1e-13; // numbers this close, relatively, differ by rounding only
const NEAR_ENOUGH = 0.0025; // the widest doubt for which one figure is given, as "about"

const exactly = (chance) => ({ chance, low: chance, high: chance });

// How many whole units fit into a value, although 0.3 / 0.1 is a little under 3.
const unitsIn = (value, unit) => Math.floor(value / unit + SAME * Math.abs(value / unit));

function chanceOfAtMost(curve, value) {
  const { spacing, steps, at_most: chances, least, most, finite } = curve;
  const stepOf = (number) => (spacing ? unitsIn(number, spacing) : number);
  const step = stepOf(value);
  if (most !== null && step >= stepOf(most)) return exactly(1);
  if (least !== null && step < stepOf(least)) return exactly(0);
  const slack = SAME * Math.abs(step);
  const i = steps.findLastIndex((each) => each <= step + slack);
  if (i >= 0 && steps[i] >= step - slack) return exactly(chances[i]);
  const [low, high] = [chances[i] ?? 0, chances[i + 1] ?? finite];
  const isInside = i >= 0 && i + 1 < steps.length;
  const share = isInside ? (step - steps[i]) / (steps[i + 1] - steps[i]) : Number(i >= 0);
  return { chance: low + share * (high - low), low, high };
}

// Of more than one value and at most another.
function chanceBetween(curve, after, upTo) {
  const [before, by] = [after, upTo].map((value) => chanceOfAtMost(curve, value));
  const [chance, low, high] = [
    by.chance - before.chance,
    by.low - before.high,
    by.high - before.low,
  ];
  return { chance: Math.max(chance, 0), low: Math.max(low, 0), high: Math.max(high, 0) };
}

function estimateText({ chance, low, high }) {
  const [least, most] = [low, high].map(chanceText);
  if (least === most) return least;
  if (high - low <= Math.min(NEAR_ENOUGH, chance / 2)) return `about ${chanceText(chance)}`;
  return low === 0 ? `under ${most}` : `between ${least} and ${most}`;
}

// The box in which the reader asks for the chance of at most any number. Either curve may be absent.
function questionBox(name, [before, after], curve, pinned) {
  const { steps, at_most: chances, spacing, finite } = curve ?? pinned;
  const median = steps[chances.findIndex((chance) => chance >= finite / 2)] * (spacing || 1);
  const input = html("input", { type: "number", step: "any", name });
  const answer = html("span", { role: "status" });
  function show() {
    if (input.value === "") return answer.replaceChildren();
    const [now, was] = [curve, pinned].map(
      (each) => each && chanceOfAtMost(each, input.valueAsNumber),
    );
    answer.replaceChildren(html("b", {}, now ? estimateText(now) : "–"));
    if (was)
      answer.append(
        pinnedNote(estimateText(was), now && differenceText(now.chance - was.chance, true)),
      );
  }
  input.value = link.get(name) ?? Number(median.toPrecision(spacing && median < 1e9 ? 12 : 3));
  input.addEventListener("input", () => {
    link.set(name, input.value);
    link.save();
    show();
  });
  show();
  return html(
    "p",
    { class: "question" },
    html("label", {}, `${before} `, input, ` ${after}: `),
    answer,
  );
}
