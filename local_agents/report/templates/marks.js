// A mark on a price chart opens its decision. MLflow's sandboxed frame refuses to follow the link itself.
addEventListener("click", (event) => {
  const mark = event.target.closest("svg a");
  if (!mark) return;
  event.preventDefault();
  const decision = document.getElementById(mark.href.baseVal.slice(1)).parentElement;
  decision.open = decision.parentElement.open = true;
  decision.scrollIntoView();
});
