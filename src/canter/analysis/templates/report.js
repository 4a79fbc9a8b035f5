const CONFIG = { responsive: true, displaylogo: false, modeBarButtonsToRemove: ["select2d", "lasso2d"] };

function draw(figure, index) {
  const { data, layout } = JSON.parse(figure.querySelectorAll("script")[index].text);
  layout.font.color = getComputedStyle(figure).color;
  return Plotly.react(figure.querySelector(".plot"), data, layout, CONFIG);
}

// The click may land on the evaluation beneath a clip's pin, so go by the place.
function playClip(plot, { points: [point] }) {
  const pins = plot.data.find((trace) => trace.meta === "clips");
  const video = document.querySelector(`#clip-${pins?.customdata[pins.x.indexOf(point.x)]} video`);
  if (!video) return;
  video.currentTime = 0;
  video.focus();
  video.play();
}

// Clips play while they are in view. Standing still, they would all show the same first pose.
if (!matchMedia("(prefers-reduced-motion)").matches) {
  const watcher = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) target.play().catch(() => {});
      else target.pause();
    }
  });
  document.querySelectorAll("video").forEach((video) => watcher.observe(video));
}

for (const figure of document.querySelectorAll(".figure")) {
  const buttons = [...figure.querySelectorAll(".switch button")];
  buttons.forEach((button, index) => button.addEventListener("click", () => {
    for (const other of buttons) other.ariaPressed = other === button;
    draw(figure, index);
  }));
  const plot = await draw(figure, 0);
  plot.on("plotly_click", (click) => playClip(plot, click));
}
document.body.dataset.drawn = true;
