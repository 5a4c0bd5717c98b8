// Showing the setting that the sliders are at, beside the one that is pinned.
// Each setting's answers wait in a <template>, with the last slider varying fastest.
// A setting is a list with each slider's position.

const main = document.querySelector("main");
const sliders = [...document.querySelectorAll("#controls input")];
const pin = document.getElementById("pin");
const templates = [...document.querySelectorAll("template")];
const sliderValues = sliders.map((slider) => JSON.parse(slider.dataset.values));

const answersFor = (setting) =>
  templates[setting.reduce((index, position, i) => index * sliderValues[i].length + position, 0)]
    .content;

// The link has the sliders' values by their names, and those of the pinned setting after "pin.".
const linked = (prefix) =>
  sliders.map((slider, i) => sliderValues[i].indexOf(link.get(prefix + slider.name)));

function linkTo(prefix, setting) {
  sliders.forEach((slider, i) =>
    link.set(prefix + slider.name, setting && sliderValues[i][setting[i]]),
  );
}

const shownSetting = () => sliders.map((slider) => Number(slider.value));
const pinnedSetting = () => (linked("pin.").includes(-1) ? null : linked("pin."));

function showControls(pinned) {
  sliders.forEach((slider, i) => {
    slider.previousElementSibling.value = sliderValues[i][slider.value];
    slider.setAttribute("aria-valuetext", sliderValues[i][slider.value]);
  });
  const named = pinned?.map(
    (position, i) => `${sliders[i].labels[0].textContent} ${sliderValues[i][position]}`,
  );
  document.getElementById("pinned").textContent = pinned ? `Pinned: ${named.join(", ")}` : "";
  pin.textContent = pinned ? "Unpin" : "Pin to compare";
  pin.setAttribute("aria-pressed", Boolean(pinned));
  pin.disabled = !pinned && Boolean(main.querySelector(".failure"));
}

// Many small chances are easier to compare when the longest bar fills the row.
function stretchBars(list) {
  const bars = [...list.querySelectorAll("li:not([data-rest]) i i")];
  const longest = Math.max(0.01, ...bars.map((bar) => parseFloat(bar.style.width)));
  for (const bar of bars) bar.style.width = `${(100 * parseFloat(bar.style.width)) / longest}%`;
}

function drawCharts() {
  main.querySelectorAll(".distribution").forEach(drawDistribution);
  main.querySelectorAll(".advice").forEach(buildAdvice);
}

function showSetting() {
  if (sliders.length) {
    const pinned = pinnedSetting();
    const opened = [...main.querySelectorAll("[open] > summary")].map(
      (summary) => summary.textContent,
    );
    main.replaceChildren(document.importNode(answersFor(shownSetting()), true));
    for (const details of main.querySelectorAll("details"))
      details.open = opened.includes(details.firstChild.textContent);
    if (pinned) addPinned(main, answersFor(pinned));
    showControls(pinned);
  }
  main.querySelectorAll(".shares.many").forEach(stretchBars);
  main.querySelectorAll(".graph").forEach(enlivenGraph);
  drawCharts();
}

function showLinked() {
  linked("").forEach(
    (position, i) => (sliders[i].value = position < 0 ? sliders[i].defaultValue : position),
  );
  showSetting();
}

// Browsers allow only so many changes of the address, so a drag is saved when it ends.
for (const slider of sliders) {
  slider.addEventListener("input", showSetting);
  slider.addEventListener("change", () => {
    linkTo("", shownSetting());
    link.save();
  });
}
pin?.addEventListener("click", () => {
  linkTo("", shownSetting());
  linkTo("pin.", pinnedSetting() ? null : shownSetting());
  link.save();
  showSetting();
});
link.follow(showLinked);

// Charts are drawn to the page's width, which is 0 until a notebook shows its frame.
let drawnWidth = main.clientWidth;
new ResizeObserver(() => {
  if (main.clientWidth !== drawnWidth && main.clientWidth) requestAnimationFrame(drawCharts);
  drawnWidth = main.clientWidth;
}).observe(main);
showLinked();
