// The devices, with their sensors' last readings.
import {h} from '../core/dom.js';
import {count, dotted, quantity, sentence, words} from '../core/format.js';
import {popover} from './controls.js';
import {ceilingsOf, hardwareOf, versionsOf} from './environment.js';
import {callout, facts, note, prose, sparkline, status, tile} from './widgets.js';

const KEPT_READINGS = 60;

/** @type {Map<string, Reading[]>} By device, oldest first. */
const trails = new Map();

/** @param {Reading[]} readings @returns {Record<string, Reading[]>} Each device's recent ones. */
export function addReadings(readings) {
  for (const reading of readings) {
    const before = reading.telemetry ? trails.get(reading.id) ?? [] : [];
    trails.set(reading.id, [...before, reading].slice(-KEPT_READINGS));
  }
  return Object.fromEntries(trails);
}

/** @param {Telemetry} telemetry @returns {string} A Jetson's. */
export const railsOf = ({rails_w: rails = {}}) =>
  dotted(...Object.entries(rails).map(([rail, watts]) => `${rail}\u00a0${quantity(watts, 'W')}`));

/** @param {Device} device @param {Reading[]} trail @returns {Child} */
export function sensors(device, trail) {
  const {telemetry: now, reason} = trail[trail.length - 1] ?? {};
  if (!now) return device.kind === 'gpu' && reason && note(sentence(reason));
  /**
   * @param {string} label @param {string} unit @param {number | undefined} limit
   * @param {'sm_clock_mhz' | 'memory_clock_mhz' | 'temperature_c' | 'power_w'} name
   */
  const sensor = (label, name, unit, limit) => now[name] !== undefined && tile(label,
    [quantity(now[name], unit, 2), !!limit && [' ', h('small', `of ${count(limit)}`)]],
    sparkline(trail.flatMap(({telemetry}) => telemetry?.[name] ?? []), Math.max(trail.length, 10)));
  return [
    h('div.tiles.sensors',
      sensor('SM clock', 'sm_clock_mhz', 'MHz', now.max_sm_clock_mhz ?? device.max_sm_clock_mhz),
      sensor('Memory clock', 'memory_clock_mhz', 'MHz', undefined),
      sensor('Temperature', 'temperature_c', '°C', undefined),
      sensor(now.rails_w ? 'Module’s power' : 'Power', 'power_w', 'W', now.power_limit_w)),
    (now.power_mode || now.rails_w) && facts([['Power mode', now.power_mode], ['Rails', railsOf(now)]]),
    !!now.throttle_reasons?.length &&
      callout('warn', `Throttled: ${now.throttle_reasons.map(words).join(', ')}`, {}),
  ];
}

/** @param {Device} device @returns {Child} */
function activity({queue}) {
  const state = queue?.measuring_ceilings ? 'measuring_ceilings' : queue?.running ? 'running' : 'idle';
  return [status(state), !!queue?.queued && status('queued', `${queue.queued} queued`)];
}

/** @param {Device} device @param {Child} readings @returns {HTMLElement} */
export function deviceCard(device, readings) {
  const missing = Object.entries(device.features).filter(([, feature]) => !feature.available)
    .map(([name, {reason, remedy}]) => popover(`! ${name === 'cuda' ? 'GPU' : words(name)}`,
      () => [reason, remedy].map((text) => text && h('p', prose(sentence(text))))));
  return h(`section.card.device.${device.kind}`,
    h('header', h('h2', h('span.badge', device.id), ' ', device.name), h('div.row', activity(device))),
    readings,
    facts([['Hardware', hardwareOf(device)], ['Ceilings', ceilingsOf(device)],
      ['Ceilings not kept', device.ceilings_fault], ['Versions', versionsOf(device)],
      ['Unavailable', missing.length > 0 && h('span.row', missing)]]));
}
