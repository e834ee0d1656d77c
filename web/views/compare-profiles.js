// Two profiles, side by side. It waits for those that have not ended.
import {get, poll} from '../core/api.js';
import {h, region} from '../core/dom.js';
import {dotted, figure, sentence, time, times} from '../core/format.js';
import {isActive, titleOf} from '../core/results.js';
import {reload, resultLink, showFailure} from '../core/router.js';
import {getIfKept, maySeeCode} from '../core/source.js';
import {changesCard} from '../parts/changes.js';
import {adminNote} from '../parts/controls.js';
import {briefName} from '../parts/launches.js';
import {linesLink} from '../parts/lines.js';
import {remarkList} from '../parts/profile.js';
import {runLink} from '../parts/run-list.js';
import {table} from '../parts/table.js';
import {lineWarnings} from '../parts/warnings.js';
import {callout, card, empty, meter, note, pageHead, progress, runStatus} from '../parts/widgets.js';
import {compareSides, sidesForm} from './compare.js';

/** A line is left out if on both sides it caused less than this share of the longer time. */
const LEAST_SHARE = 0.005;

/** @param {number | undefined} value @param {string} unit @returns {Child} */
const cell = (value, unit) =>
  (unit === '%' && value !== undefined ? meter(value / 100, figure(value, unit)) : figure(value, unit));

/** @param {ComparedFigure[]} rows @returns {HTMLElement} */
const figureTable = (rows) => table(rows, [
  ['Figure', (row) => row.label, 'lead'],
  ['A', (row) => cell(row.a, row.unit), 'number'],
  ['B', (row) => cell(row.b, row.unit), 'number'],
  ['B over A', ({ratio}) =>
    h(ratio !== undefined && (ratio > 1.1 || ratio < 1 / 1.1) ? 'b' : 'span.muted', times(ratio)),
  'number'],
], 'stacked dense');

/** @param {ComparedProfile} side @param {string | undefined} title @returns {Child} */
function lineCell(side, title) {
  const [, file, line] = /^(.*):(\d+)$/.exec(title ?? '') ?? [];
  return title ? h('a', {href: linesLink(side.run, side.result, file ? {file, line: Number(line)} : {})},
    title.replace(/^\/.*\//, '')) : h('span.muted', 'none');
}

/** @param {ProfileComparison} comparison @param {boolean} admitted @returns {Child} */
function linesCard({a, b, lines = []}, admitted) {
  const longer = Math.max(lines.reduce((sum, row) => sum + row.a_ns, 0),
    lines.reduce((sum, row) => sum + row.b_ns, 0));
  const rows = lines.filter((row) => Math.max(row.a_ns, row.b_ns) >= LEAST_SHARE * longer);
  const largest = Math.max(...rows.map((row) => Math.abs(row.b_ns - row.a_ns)));
  /** @param {ComparedLine} row @returns {Child} */
  const change = ({a_ns, b_ns}) => (a_ns === b_ns ? h('span.muted', 'none') : h(`span.shift.${b_ns > a_ns ? 'bad' : 'good'}`,
    meter(Math.abs(b_ns - a_ns) / largest, `${b_ns < a_ns ? '−' : '+'}${time(Math.abs(b_ns - a_ns), 3)}`)));
  return rows.length > 0 && card('Line against line', [
    table(rows, [
      ['Source', (row) => row.text && h('code', row.text.slice(0, 200)), 'text wide'],
      ['Line in A', (row) => lineCell(a, row.a), 'full'],
      ['Line in B', (row) => lineCell(b, row.b), 'full'],
      ['A', (row) => row.a && time(row.a_ns, 3), 'number'],
      ['B', (row) => row.b && time(row.b_ns, 3), 'number'],
      ['Change', change, 'number'],
    ], 'stacked dense lines'),
    note('Each time is the line’s share of the waiting that was caused, times the whole time. ' +
      'The largest change comes first.'),
    !admitted && adminNote('The source'),
  ]);
}

/**
 * @param {Visit} visit @param {ProfileComparison} comparison @param {FullRun[]} runs Of A and of B.
 * @param {boolean} admitted Whether the user may see code. @returns {Child}
 */
function comparisonCards(visit, comparison, runs, admitted) {
  const {a, b, differences, rows, launches, changes} = comparison;
  const results = [a, b].map((side, at) => runs[at].results[side.result]);
  const [from, to] = results.map(({plugin}) => plugin);
  return [
    differences.length > 0 &&
      callout('warn', 'These were not measured alike', {message: differences.map(sentence).join(' ')}),
    results.map((result, at) => lineWarnings(result, 'AB'[at])),
    linesCard(comparison, admitted),
    changesCard(visit, ['A', 'B'], {from, to, changes, sameCode: comparison.same_code}),
    h('div.columns', [a, b].map((side, at) => card([h('span.badge', 'AB'[at]), ' ',
      h('a', {href: resultLink(side.run, side.result)}, titleOf(side))], remarkList(runs[at], results[at])))),
    card('The whole variant', figureTable(rows)),
    launches.map((pair) => card(dotted(pair.a && `A: ${briefName(pair.a)}`,
      pair.b && `B: ${briefName(pair.b)}`), figureTable(pair.rows))),
  ];
}

/** @param {Run[]} runs @returns {HTMLElement} */
const progressCards = (runs) => h('div.columns', runs.map((run, at) => h('section.card',
  h('div.row', h('span.badge', 'AB'[at]), runLink(run), runStatus(run)),
  isActive(run) ? progress(run) : run.message && note(sentence(run.message)))));

/** @param {Run[]} runs @param {AbortSignal} signal @returns {HTMLElement} Reloads when they end. */
function follow(runs, signal) {
  const {element, show} = region(progressCards);
  show(runs);
  poll(signal, 100, async () => {
    const now = await Promise.all(runs.map(({id}) => get(`runs/${id}`, {wait: 0.7}, signal)));
    if (now.some(isActive)) show(now);
    else reload();
  }, showFailure);
  return element;
}

/** @param {Visit} visit @returns {Promise<Child>} */
async function body(visit) {
  const {query, signal} = visit;
  const found = await Promise.all(['a', 'b'].map((name) => {
    const [, id] = /^([1-9]\d{0,14})(?::|$)/.exec(query.get(name) ?? '') ?? [];
    return id && getIfKept(`runs/${id}`, {}, signal);
  }));
  const areThere = found.every(Boolean);
  if (areThere && found.some(isActive)) return follow(found, signal);
  const [answer, admitted] = await Promise.all([compareSides(visit, 'profiles/compare'), maySeeCode(signal)]);
  if (typeof answer === 'string') return [areThere && progressCards(found), empty(answer)];
  const runs = await Promise.all([answer.a, answer.b].map(({run}, at) =>
    found[at] || get(`runs/${run}`, {}, signal)));
  return comparisonCards(visit, answer, runs, admitted);
}

/** @type {View} */
export async function profilesView(visit) {
  return [pageHead('Compare profiles', 'Name each as RUN, or as RUN:KERNEL if the run has several.'),
    await Promise.all([sidesForm(visit, 'compare/profiles', 'profile'), body(visit)])];
}
