// A mark or a round trip opens its decision. MLflow's sandboxed frame refuses to follow the link itself.
function openDecision(link) {
  const href = link.getAttribute("href") ?? link.href.baseVal;
  const decision = document.getElementById(href.slice(1)).parentElement;
  decision.open = decision.parentElement.open = true;
  decision.scrollIntoView();
}

// Numbers start with the largest and text with the first. What is undefined comes last either way.
function sortBy(heading) {
  const isNumber = heading.classList.contains("n");
  const falls = heading.ariaSort ? heading.ariaSort === "ascending" : isNumber;
  for (const each of heading.parentElement.cells) each.ariaSort = null;
  heading.ariaSort = falls ? "descending" : "ascending";
  const body = heading.closest("table").tBodies[0];
  const keyed = [...body.rows].map((row) => {
    const text = row.cells[heading.cellIndex].textContent;
    return { row, text, number: parseFloat(text.replaceAll(",", "")) };
  });
  const isAllNumbers = isNumber || keyed.every(({ text }) => Number.isFinite(Number(text)));
  const order = isAllNumbers ? (a, b) => a.number - b.number : (a, b) => a.text.localeCompare(b.text);
  const lacks = ({ number }) => isAllNumbers && Number.isNaN(number);
  keyed.sort((a, b) => lacks(a) - lacks(b) || (falls ? order(b, a) : order(a, b)));
  body.append(...keyed.map(({ row }) => row));
}

addEventListener("click", (event) => {
  const link = event.target.closest("svg a, a.jump");
  const heading = event.target.closest(".sortable th");
  if (link) {
    event.preventDefault();
    openDecision(link);
  } else if (heading) {
    sortBy(heading);
  }
});
