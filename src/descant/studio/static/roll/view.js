// The part of a clip that is in view, and where its times and pitches fall on the canvas.

export const KEYS_WIDTH = 44;
export const RULER_HEIGHT = 50; // sections above, bars below
const SHORTEST_SECONDS = 2;
const FEWEST_PITCHES = 22;
const TALL_ROW = 18;
const MARGIN = 1.02; // of a clip's length, so that its end isn't at the very edge

export class View {
  width = 0;
  height = 0;
  start = 0;
  seconds = 1; // across the canvas
  whole = 1; // the seconds that there are to see
  isTall = false;
  #scroll = 0;

  get end() {
    return this.start + this.seconds;
  }

  get rowHeight() {
    const fitted = (this.height - RULER_HEIGHT) / (this.highest - this.lowest + 1);
    return this.isTall ? Math.max(fitted, TALL_ROW) : fitted;
  }

  /** Of the rows that don't fit. */
  get hiddenHeight() {
    return Math.round(
      (this.highest - this.lowest + 1) * this.rowHeight - this.height + RULER_HEIGHT,
    );
  }

  /** How far the rows are moved up. */
  get scroll() {
    return Math.min(this.#scroll, this.hiddenHeight);
  }

  set scroll(pixels) {
    this.#scroll = Math.max(Math.min(pixels, this.hiddenHeight), 0);
  }

  get pixelsPerSecond() {
    return (this.width - KEYS_WIDTH) / this.seconds;
  }

  x(seconds) {
    return KEYS_WIDTH + (seconds - this.start) * this.pixelsPerSecond;
  }

  /** The top of a pitch's row. */
  y(pitch) {
    return RULER_HEIGHT + (this.highest - pitch) * this.rowHeight - this.scroll;
  }

  pitchAt(y) {
    const pitch = this.highest - Math.floor((y - this.y(this.highest)) / this.rowHeight);
    return Math.min(Math.max(pitch, 0), 127);
  }

  centre(pitch) {
    this.scroll += this.y(pitch) - (this.height + RULER_HEIGHT) / 2;
  }

  showPitch(pitch) {
    if (this.y(pitch) < RULER_HEIGHT || this.y(pitch - 1) > this.height) this.centre(pitch);
  }

  secondsAt(x) {
    return this.start + (x - KEYS_WIDTH) / this.pixelsPerSecond;
  }

  /** Make room for a clip. A view of all of the last one shows all of this one. */
  hold(seconds, pitches, keepsRows) {
    const wasWhole = this.seconds >= this.whole;
    this.whole = Math.max(seconds * MARGIN, SHORTEST_SECONDS);
    const lowest = pitches.reduce((a, b) => Math.min(a, b), pitches[0] ?? 60);
    const highest = pitches.reduce((a, b) => Math.max(a, b), lowest);
    const spare = Math.max(Math.ceil((FEWEST_PITCHES - highest + lowest) / 2), 2);
    const isHeld = keepsRows && this.lowest < lowest && highest < this.highest;
    if (!isHeld) [this.lowest, this.highest] = [lowest - spare, highest + spare];
    this.move(this.start, wasWhole ? Infinity : this.seconds);
  }

  move(start, seconds = this.seconds) {
    this.seconds = Math.min(Math.max(seconds, SHORTEST_SECONDS), this.whole);
    this.start = Math.min(Math.max(start, 0), this.whole - this.seconds);
  }

  /** `anchor`, in seconds, stays where it is. */
  zoom(factor, anchor) {
    const share = (anchor - this.start) / this.seconds;
    this.move(this.start, this.seconds / factor);
    this.move(anchor - share * this.seconds);
  }
}
