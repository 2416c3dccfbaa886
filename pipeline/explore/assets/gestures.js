// Panning and zooming the map. The picture is moved as a whole, and drawn again at a pause.
// So a gesture is smooth for any number of points, even with no graphics card.

const GESTURE_PAUSE = 150; // milliseconds
const DRAG_PIXELS = 4; // A shorter drag is a click.
const gesture = { shift: new DOMMatrix(), pause: null, from: null, hasDragged: false };

function wholeRange(axis) {
  const values = map.xy.filter((_, place) => place % 2 === (axis === "xaxis" ? 0 : 1));
  const [low, high] = [Math.min, Math.max].map((further) => values.reduce((a, b) => further(a, b)));
  return [low - (high - low) / 20, high + (high - low) / 20];
}

function redraw(x, y) {
  gesture.shift = new DOMMatrix();
  byId("picture").style.transform = "";
  Plotly.relayout(plot, { "xaxis.range": x, "yaxis.range": y });
}

function settle() {
  const { clientWidth: width, clientHeight: height } = plot;
  const [[left, right], [bottom, top]] = [plot.layout.xaxis.range, plot.layout.yaxis.range];
  const corners = [{ x: 0, y: height }, { x: width, y: 0 }].map((corner) => gesture.shift.inverse().transformPoint(corner));
  redraw(corners.map(({ x }) => left + ((right - left) * x) / width), corners.map(({ y }) => top - ((top - bottom) * y) / height));
}

function shiftBy(change) {
  gesture.shift = change.multiply(gesture.shift);
  byId("picture").style.transform = gesture.shift;
  clearTimeout(gesture.pause);
  gesture.pause = setTimeout(settle, GESTURE_PAUSE);
}

const zoomAt = (factor, x, y) => shiftBy(new DOMMatrix().scale(factor, factor, 1, x, y));

function drag({ clientX, clientY, buttons }) {
  if (!buttons) gesture.from = null;
  if (!gesture.from) return;
  const [across, down] = [clientX - gesture.from[0], clientY - gesture.from[1]];
  gesture.hasDragged ||= Math.hypot(across, down) > DRAG_PIXELS;
  if (!gesture.hasDragged) return;
  gesture.from = [clientX, clientY];
  shiftBy(new DOMMatrix().translate(across, down));
}

function setUpGestures() {
  byId("map").addEventListener("wheel", (event) => {
    event.preventDefault();
    const { x, y } = byId("map").getBoundingClientRect();
    zoomAt(Math.exp(-Math.max(-100, Math.min(100, event.deltaY)) / 400), event.clientX - x, event.clientY - y);
  });
  plot.addEventListener("pointerdown", ({ clientX, clientY }) => {
    gesture.from = map.dragMode === "pan" ? [clientX, clientY] : null;
    gesture.hasDragged = false;
  });
  document.addEventListener("pointermove", drag);
  for (const control of all("[data-zoom]")) {
    control.onclick = () => zoomAt(Number(control.dataset.zoom), plot.clientWidth / 2, plot.clientHeight / 2);
  }
  byId("whole").onclick = () => redraw(wholeRange("xaxis"), wholeRange("yaxis"));
}
