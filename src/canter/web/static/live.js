// Draws the page's figures, and draws them again whenever a live run has saved.
import { draw } from "./report.js";

const stampNow = () => document.getElementById("live")?.dataset.stamp;
let drawn;

document.addEventListener("htmx:afterSettle", () => {
  if (!stampNow() || stampNow() === drawn) return;
  drawn = stampNow();
  for (const figure of document.querySelectorAll(".figure")) draw(figure).catch(() => (drawn = null));
});
