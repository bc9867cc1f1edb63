// The two kinds of canvas: a camera's picture with its boxes, and a target's timeline.

const style = getComputedStyle(document.documentElement);
const colour = (name) => style.getPropertyValue(`--${name}`);
const MIN_DRAG_PX = 4;

/** Clears a canvas, and returns its context with one unit to a CSS pixel. */
function fresh(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

export class Pane {
  #zoom = 1;
  #centre = [0.5, 0.5];
  #drag = null;
  #shown = { picture: null, boxes: [] };

  constructor(sensor, size, { onPress, onBox, onClick }) {
    Object.assign(this, { sensor, size, canvas: document.createElement("canvas") });
    const { canvas } = this;
    canvas.id = sensor;
    canvas.onpointerdown = (event) => {
      if (event.button) return;
      canvas.setPointerCapture(event.pointerId);
      this.#drag = [this.#place(event), this.#place(event)];
      onPress();
    };
    canvas.onpointermove = (event) => {
      if (!this.#drag) return;
      this.#drag[1] = this.#place(event);
      this.#paint();
    };
    canvas.onpointerup = () => {
      if (!this.#drag) return;
      const box = this.#dragged();
      this.#drag = null;
      if (Math.min(box[2], box[3]) * this.#layout().scale >= MIN_DRAG_PX) onBox(box);
      else onClick(this.#hit(box));
      this.#paint();
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      const under = this.#place(event).map((at, axis) => at / size[axis]);
      const zoom = Math.min(Math.max(this.#zoom * 1.002 ** -event.deltaY, 1), 32);
      const moved = under.map((at, axis) => at + ((this.#centre[axis] - at) * this.#zoom) / zoom);
      this.#centre = zoom === 1 ? [0.5, 0.5] : moved;
      this.#zoom = zoom;
      this.#paint();
    };
    new ResizeObserver(() => this.#paint()).observe(canvas);
  }

  show(picture, boxes, chosen) {
    if (picture !== this.#shown.picture) this.#shown.picture?.close();
    this.#shown = { picture, boxes: boxes.filter((each) => each.kind !== "absent"), chosen };
    this.#paint();
  }

  #layout() {
    const room = [this.canvas.clientWidth, this.canvas.clientHeight];
    const scale = Math.min(room[0] / this.size[0], room[1] / this.size[1]) * this.#zoom;
    return { scale, origin: room.map((side, axis) => side / 2 - this.#centre[axis] * this.size[axis] * scale) };
  }

  /** Where an event is, in the camera's pixels. */
  #place(event) {
    const { scale, origin } = this.#layout();
    const { left, top } = this.canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top].map((at, axis) =>
      Math.min(Math.max((at - origin[axis]) / scale, 0), this.size[axis]),
    );
  }

  #dragged() {
    const [[x0, y0], [x1, y1]] = this.#drag;
    return [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
  }

  #hit([x, y]) {
    const holds = ([left, top, w, h]) => x >= left && x <= left + w && y >= top && y <= top + h;
    return this.#shown.boxes.find((each) => holds(each[this.sensor]))?.id;
  }

  #paint() {
    const pen = fresh(this.canvas);
    const { scale, origin } = this.#layout();
    const { picture, boxes, chosen } = this.#shown;
    const placed = ([x, y, w, h]) => [origin[0] + x * scale, origin[1] + y * scale, w * scale, h * scale];
    const caption = (text, x, y, ink) => {
      pen.fillStyle = "#000b";
      pen.fillRect(x - 2, y - 12, pen.measureText(text).width + 4, 16);
      pen.fillStyle = ink;
      pen.fillText(text, x, y);
    };
    pen.font = "12px system-ui";
    if (picture) pen.drawImage(picture, ...placed([0, 0, ...this.size]));
    caption(this.sensor, 8, 18, "#fff");
    for (const each of boxes) {
      const [x, y, w, h] = placed(each[this.sensor]);
      const drawn = each.kind === "key";
      pen.strokeStyle = colour(drawn ? "drawn" : each.state);
      pen.lineWidth = each.id === chosen ? 2.5 : 1;
      pen.setLineDash(each.state === "lost" ? [5, 4] : []);
      pen.strokeRect(x, y, w, h);
      const verdict = drawn ? "keyframe" : `${each.state} ${each.confidence.toFixed(2)}`;
      const words = [each.id, each.label, each.id === chosen && verdict].filter(Boolean);
      caption(words.join(" "), x, Math.max(y - 7, 12), pen.strokeStyle);
    }
    if (this.#drag) {
      Object.assign(pen, { strokeStyle: colour("accent"), lineWidth: 1.5 });
      pen.setLineDash([]);
      pen.strokeRect(...placed(this.#dragged()));
    }
  }
}

/** Height is confidence and colour is state. `cursor` and `range` are shares of the width. */
export function paintTimeline(canvas, timeline, bins, cursor, range) {
  const pen = fresh(canvas);
  const { clientWidth: width, clientHeight: height } = canvas;
  const inks = ["absent", "tracking", "uncertain", "lost"].map(colour);
  const edge = (bin) => Math.round((bin * width) / bins);
  for (const [bin, confidence, state] of timeline) {
    const tall = height * (0.25 + 0.75 * confidence);
    pen.fillStyle = inks[state];
    pen.fillRect(edge(bin), height - tall, Math.max(edge(bin + 1) - edge(bin), 1), tall);
  }
  pen.fillStyle = colour("drawn");
  for (const [bin, , , key] of timeline) if (key) pen.fillRect(edge(bin + 0.5) - 2, 0, 4, height);
  if (range !== null) {
    pen.fillStyle = "#5ab0ff66";
    pen.fillRect(range * width, 0, (cursor - range) * width, height);
  }
  pen.fillStyle = colour("accent");
  pen.fillRect(cursor * width - 1, 0, 2, height);
}
