// The page's own sounds, which need no server: a note that is touched or played in, and a click.

let shared;
let timbre;

/** The one audio context. A browser lets it run only once the user has done something. */
export function audio() {
  return (shared ??= new AudioContext());
}

/** Strike a key, for some seconds or else until the function that is returned is called. */
export function sound(pitch, velocity, seconds) {
  const context = audio();
  const { currentTime: now } = context;
  const [frequency, force] = [440 * 2 ** ((pitch - 69) / 12), velocity / 127];
  timbre ??= new PeriodicWave(context, { imag: [0, 1, 0.5, 0.28, 0.2, 0.09, 0.06, 0.02] });
  const string = new OscillatorNode(context, { frequency, periodicWave: timbre });
  const brightness = Math.min(frequency * (2 + 8 * force), 12_000);
  const felt = new BiquadFilterNode(context, { frequency: brightness, Q: 0 });
  const level = new GainNode(context, { gain: 0 });
  felt.frequency.setTargetAtTime(Math.min(2 * frequency, 12_000), now, 0.3);
  level.gain.setTargetAtTime(0.04 + 0.25 * force ** 2, now, 0.002);
  level.gain.setTargetAtTime(0, now + 0.01, 0.9);
  string.connect(felt).connect(level).connect(context.destination);
  string.start();
  context.resume();
  const release = (time = context.currentTime) => {
    level.gain.setTargetAtTime(0, Math.max(time, now + 0.02), 0.05);
    string.stop(time + 0.5);
  };
  if (seconds) release(now + seconds);
  return release;
}

/** At a time of the audio context. */
export function click(time, isDownbeat) {
  const context = audio();
  const tone = new OscillatorNode(context, { frequency: isDownbeat ? 1500 : 1000 });
  const level = new GainNode(context, { gain: 0.3 });
  level.gain.setTargetAtTime(0, time, 0.012);
  tone.connect(level).connect(context.destination);
  tone.start(time);
  tone.stop(time + 0.1);
}

/** When a time of the audio context reaches the ear, on the clock that MIDI goes by. */
export function heardAt(time) {
  const { currentTime, outputLatency = 0 } = audio();
  return performance.now() + 1000 * (time - currentTime + outputLatency);
}
