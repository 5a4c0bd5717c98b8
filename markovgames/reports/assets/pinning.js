// Setting the pinned setting's figures beside those that are shown. Parts are matched by their
// `data-key`. A part that only the pinned setting has is added, with a dash for its own figure.

const keyedChildren = (node) => [...node.children].filter((child) => child.dataset.key);
const holdsFigures = (node) =>
  node.matches(".figure, .distribution") || keyedChildren(node).some(holdsFigures);

function pinnedNote(figure, difference) {
  return html("small", { class: "was" }, `Pinned: ${figure}`, difference ? ` (${difference})` : "");
}

// A copy of a pinned part, without its figures.
function emptied(part) {
  const copy = document.importNode(part, part.matches(".figure"));
  for (const name of ["data-chart", "data-chance", "data-amount"]) copy.removeAttribute(name);
  copy.querySelector("b")?.replaceChildren("–");
  copy.querySelector("i i")?.remove();
  if (part.matches("section")) copy.append(html("h2", {}, part.dataset.key));
  copy.classList.add("lacking");
  return copy;
}

// An outcome that a whole list of outcomes lacks cannot happen.
function markImpossible(share, list) {
  if (!share.matches("li.lacking:not([data-rest])") || list.matches(".lacking, :has([data-rest])"))
    return;
  share.dataset.chance = 0;
  share.querySelector("b").replaceChildren("0%");
}

function compareFigure(figure, twin) {
  const words = (node) => node.querySelector("span")?.textContent;
  const kind = ["chance", "amount"].find((name) => name in figure.dataset && name in twin.dataset);
  const before = twin.querySelector("b").textContent;
  const note =
    words(figure) === words(twin)
      ? pinnedNote(
          before,
          kind && differenceText(figure.dataset[kind] - twin.dataset[kind], kind === "chance"),
        )
      : pinnedNote(`${words(twin)} ${before}`); // such as another likeliest winner
  (figure.matches("p") ? figure : figure.querySelector("b")).append(note);
  figure
    .querySelector("i")
    ?.append(fill(twin.querySelector("i i").cloneNode(), { class: "was" }, []));
}

function addPinned(node, twin) {
  if (node.matches(".figure")) return compareFigure(node, twin);
  if (node.matches(".distribution")) return node.setAttribute("data-pinned", twin.dataset.chart);
  const own = new Map(keyedChildren(node).map((child) => [child.dataset.key, child]));
  let previous = node.querySelector(":scope > h2, :scope > .failure");
  for (const part of keyedChildren(twin).filter(holdsFigures)) {
    const child = own.get(part.dataset.key) ?? emptied(part);
    if (!child.parentElement)
      node.insertBefore(child, previous ? previous.nextSibling : node.firstChild);
    markImpossible(child, node);
    addPinned(child, part);
    previous = child;
  }
  if (!node.matches(".shares") || twin.matches(":has([data-rest])")) return;
  for (const share of node.querySelectorAll("li:not([data-rest], :has(.was))")) {
    share
      .querySelector("b")
      .append(pinnedNote("0%", differenceText(Number(share.dataset.chance), true)));
  }
}
