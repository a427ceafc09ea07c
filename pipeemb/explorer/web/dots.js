// Tens of thousands of dots, written straight into pixels: far quicker than paths, and it needs no GPU.

const channelsOf = new Map();

export function channels(colour) {
  if (!channelsOf.has(colour))
    channelsOf.set(
      colour,
      [1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16)),
    );
  return channelsOf.get(colour);
}

export class Dots {
  constructor(context, radius) {
    const { width, height } = context.canvas;
    Object.assign(this, { context, width, height, ratio: context.getTransform().a });
    this.image = context.getImageData(0, 0, width, height);
    const pixels = radius * this.ratio;
    this.reach = Math.ceil(pixels);
    this.offsets = [];
    this.covers = [];
    for (let down = -this.reach; down <= this.reach; down++) {
      for (let right = -this.reach; right <= this.reach; right++) {
        const cover = Math.min(1, pixels + 0.5 - Math.hypot(right, down));
        if (cover < 0.1) continue;
        this.offsets.push(4 * (down * width + right));
        this.covers.push(cover);
      }
    }
  }

  add(x, y, colour) {
    const { width, height, reach, offsets, covers } = this;
    const column = Math.floor(x * this.ratio);
    const row = Math.floor(y * this.ratio);
    if (column < reach || row < reach || column >= width - reach || row >= height - reach) return;
    const pixels = this.image.data;
    const rgb = channels(colour);
    for (let at = 0; at < offsets.length; at++) {
      const pixel = 4 * (row * width + column) + offsets[at];
      const cover = covers[at];
      pixels[pixel] += (rgb[0] - pixels[pixel]) * cover;
      pixels[pixel + 1] += (rgb[1] - pixels[pixel + 1]) * cover;
      pixels[pixel + 2] += (rgb[2] - pixels[pixel + 2]) * cover;
    }
  }

  finish() {
    this.context.putImageData(this.image, 0, 0);
  }
}
