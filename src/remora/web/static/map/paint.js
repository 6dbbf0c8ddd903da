// Drawing the map. The glow has a canvas of its own, between tiles and labels, so that a frame of it costs little.
import { HEADING } from "./tree.js";

// All cool, so that amber, violet and red can mean something.
const HUES = [225, 255, 175, 285, 205, 150, 240, 190];
const FLASH_MS = 2400;
const MOST_RINGS = 12;

function begin(canvas, { width, height }) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const style = getComputedStyle(canvas);
  return [pen, (name) => style.getPropertyValue(name)];
}

function fitted(pen, text, room) {
  const width = pen.measureText(text).width;
  if (width <= room) return text;
  const stem = text.replace(/(?<=.)\.\w+$/, "");
  if (stem !== text) return fitted(pen, stem, room);
  const length = Math.floor((text.length * room) / width - 1.7);
  return length < 5 ? "" : `${text.slice(0, length)}…`;
}

export function paintTiles(canvas, size, tiles, isDark) {
  const [pen] = begin(canvas, size);
  for (const { x, y, w, h, depth, group, isOpen } of tiles) {
    const level = Math.min(depth, 3);
    const light = isOpen ? (isDark ? 0.25 + level * 0.028 : 0.955 - level * 0.02) : isDark ? 0.39 : 0.845;
    pen.fillStyle = `oklch(${light} ${isOpen ? 0.02 + level * 0.006 : 0.058} ${HUES[group % HUES.length]})`;
    if (Math.min(w, h) < 12) {
      pen.fillRect(x, y, w, h);
    } else {
      pen.beginPath();
      pen.roundRect(x, y, w, h, depth ? 2 : 5);
      pen.fill();
    }
  }
}

export function paintLabels(canvas, size, tiles) {
  const [pen, css] = begin(canvas, size);
  const font = css("--sans");
  pen.fillStyle = css("--text");
  pen.textBaseline = "middle";
  for (const isHeading of [true, false]) {
    pen.font = isHeading ? `600 11.5px ${font}` : `11px ${font}`;
    pen.globalAlpha = isHeading ? 1 : 0.85;
    for (const { node, x, y, w, h, isOpen, hasHeading } of tiles) {
      if (isHeading ? !hasHeading : isOpen || w < 34 || h < 17) continue;
      const name = node.kind === "folder" ? `${node.name}/` : node.name;
      pen.fillText(fitted(pen, name, w - 7), x + 4, y + Math.min(HEADING + 1, h) / 2);
    }
  }
  pen.globalAlpha = 1;
  paintMarks(pen, css, tiles);
}

/** A mark goes on the innermost tile that holds it. The shapes differ, so they do not rest on colour alone. */
function paintMarks(pen, css, tiles) {
  pen.strokeStyle = css("--surface");
  pen.lineWidth = 3;
  for (const [field, colour] of [["notes", css("--note")], ["findings", css("--bad")]]) {
    const own = new Map();
    for (const each of tiles.filter(({ node }) => node[field])) {
      own.set(each, each.node[field]);
      if (each.parent) own.set(each.parent, own.get(each.parent) - each.node[field]);
    }
    pen.fillStyle = colour;
    for (const [{ node, x, y, w, h, isOpen }, count] of own) {
      if (count <= 0) continue;
      const cx = x + Math.max(w / 2, w - 10) - (field === "notes" && node.findings ? 13 : 0);
      const cy = y + (isOpen ? 10 : Math.max(h / 2, h - 10));
      pen.beginPath();
      if (field === "findings") pen.arc(cx, cy, 4.5, 0, 2 * Math.PI);
      else for (const [dx, dy] of [[0, -1], [1, 0], [0, 1], [-1, 0]]) pen.lineTo(cx + 5.5 * dx, cy + 5.5 * dy);
      pen.closePath();
      pen.stroke();
      pen.fill();
    }
  }
}

/** Light up the changed tiles: a flash that settles to a tint. Returns a function that stops it. */
export function glow(canvas, size, changed, isStill) {
  const [pen, css] = begin(canvas, size);
  const [flash, tint] = [css("--glow"), css("--changed")];
  pen.strokeStyle = flash;
  pen.lineWidth = 1.5;
  let frame;
  function draw() {
    const now = performance.now();
    let flashing = 0;
    pen.clearRect(0, 0, size.width, size.height);
    for (const [{ x, y, w, h, isOpen }, { arrived = -Infinity }] of changed) {
      const heat = isStill ? 0 : Math.max(0, 1 - (now - arrived) / FLASH_MS);
      for (const [colour, alpha] of [[tint, isOpen ? 0.35 : 1], [flash, heat]]) {
        pen.fillStyle = colour;
        pen.globalAlpha = alpha;
        pen.fillRect(x, y, w, h);
      }
      pen.globalAlpha = 1;
      pen.strokeRect(x + 0.5, y + 0.5, w - 1, h - 1);
      if (heat && ++flashing <= MOST_RINGS) {
        const reach = 22 * (1 - heat ** 3);
        pen.globalAlpha = heat;
        pen.beginPath();
        pen.roundRect(x - reach, y - reach, w + 2 * reach, h + 2 * reach, reach);
        pen.stroke();
      }
    }
    if (flashing) frame = requestAnimationFrame(draw);
  }
  draw();
  return () => cancelAnimationFrame(frame);
}
