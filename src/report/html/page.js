// Filters and sorts the overview. The page reads the same without it.
document.querySelector("#filter")?.addEventListener("input", ({ target }) => {
  const words = target.value.toLowerCase().split(/\s+/);
  for (const part of document.querySelectorAll("[data-keywords]")) {
    part.hidden = !words.every((word) => part.dataset.keywords.includes(word));
  }
});

const headings = document.querySelectorAll("#overview th");
for (const heading of headings) {
  heading.addEventListener("click", () => {
    const isNumber = heading.classList.contains("number");
    const descends = heading.ariaSort ? heading.ariaSort === "ascending" : isNumber;
    const order = (a, b) =>
      isNumber ? a.dataset.value - b.dataset.value : a.textContent.localeCompare(b.textContent);
    const body = document.querySelector("#overview tbody");
    const column = heading.cellIndex;
    body.append(...[...body.rows].sort((a, b) => order(a.cells[column], b.cells[column]) * (descends ? -1 : 1)));
    headings.forEach((other) => (other.ariaSort = null));
    heading.ariaSort = descends ? "descending" : "ascending";
  });
}
