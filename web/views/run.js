// A run, or one of its results. It follows a run that has not ended.
import {ApiError, get, poll} from '../core/api.js';
import {fill, h, region} from '../core/dom.js';
import {capital, dotted, moment, params} from '../core/format.js';
import {deviceOf, distinct, isActive, paramsKey, subjectOf, variantOf} from '../core/results.js';
import {go, link, loaded, resultLink, showFailure} from '../core/router.js';
import {arena} from '../parts/arena.js';
import {choice} from '../parts/controls.js';
import {environmentCard} from '../parts/environment.js';
import {gateCards} from '../parts/gate.js';
import {excludedNote} from '../parts/left-out.js';
import {resultCards} from '../parts/result.js';
import {runActions} from '../parts/run-actions.js';
import {durationOf, kindOf} from '../parts/run-list.js';
import * as widgets from '../parts/widgets.js';

/** @param {Run} run @returns {string | undefined} */
const originOf = ({source, environment: {host} = {devices: []}}) =>
  source && `from ${source}${host ? ` on ${host}` : ''}`;

/** @param {Run} run @returns {HTMLElement} */
const head = (run) => widgets.pageHead(`#${run.id} ${subjectOf(run)}`, [
  widgets.runStatus(run),
  h('span', dotted(capital(kindOf(run)), originOf(run), moment(run.created_at),
    durationOf(run) && `took ${durationOf(run)}`)),
  widgets.tagLinks(run.tags),
], runActions(run));

/** @param {FullRun} run @returns {[string, string][]} Each result, by what sets it apart. */
function resultOptions({results}) {
  const kernels = distinct(results.map((result) => result.kernel));
  const varied = distinct(results.flatMap((result) => Object.keys(result.params))).filter((name) =>
    distinct(results.flatMap((result) => result.params[name] ?? [])).length > 1);
  /** @param {Result} result @returns {Params} */
  const apart = (result) =>
    Object.fromEntries(Object.entries(result.params).filter(([name]) => varied.includes(name)));
  return results.map((result, at) => [String(at), dotted(
    kernels.length > 1 && variantOf(result.kernel), params(apart(result)), result.gate?.side,
    result.status !== 'ok' && result.status) || `${at + 1}`]);
}

/** @param {FullRun} run @param {number} index @returns {HTMLElement} */
function resultHead(run, index) {
  const result = run.results[index];
  const hasHistory = ['benchmark', 'gate'].includes(run.kind) && result.status === 'ok';
  return h('header.result-head',
    h('div.row', h('h2', result.kernel), widgets.badges(result), widgets.resultStatus(result),
      h('span.muted', dotted(params(result.params), deviceOf(run, result)?.name))),
    h('div.row',
      choice('Result', resultOptions(run), String(index), (at) => go(resultLink(run.id, +at))),
      isSummarised(run) && h('a.button', {href: link(`runs/${run.id}`)}, 'All results'),
      hasHistory && h('a.button',
        {href: link('history', {kernel: result.kernel, params: paramsKey(result.params)})}, 'History')));
}

/** @param {FullRun} run @returns {boolean} Whether its own page shows all its results at once. */
const isSummarised = (run) => run.kind === 'gate' || run.kind === 'tune' ||
  run.kind === 'benchmark' && Math.max(run.progress.total, run.results.length) > 1;

/** @param {Visit} visit @param {FullRun} run @returns {Promise<Child>} */
async function body(visit, run) {
  const [, named] = visit.path, {results} = run;
  if (!named && run.kind === 'gate') return gateCards(visit, run);
  if (!named && run.kind === 'tune') {
    return (await loaded(import('../parts/tune.js'))).tuneCards(visit, run);
  }
  if (!named && isSummarised(run)) return results.length > 0 && arena(visit, run);
  const firstSound = Math.max(0, results.findIndex((result) => result.status === 'ok'));
  const index = named ? Number(named) : firstSound;
  if (named && !results[index] && !isActive(run)) {
    throw new ApiError(404, `Run ${run.id} has no result ${named}.`);
  }
  return results[index] && [
    resultHead(run, index),
    await resultCards(visit, run, index),
    !named && run.kind === 'profile' && results.length > 1 && arena(visit, run),
  ];
}

/** @param {Run} run @returns {Child} */
function stateCard(run) {
  if (isActive(run)) return h('section.card', widgets.progress(run));
  if (run.promotion?.promoted) {
    const {baseline, removed} = run.promotion;
    return widgets.callout('good', `Promoted to ${baseline}`,
      {message: removed && `These plugins left it: ${removed.join(', ')}`});
  }
  if (!run.message || run.verdict) return null;
  return run.state === 'failed' ? widgets.callout('bad', 'This run failed', run) :
    widgets.callout('busy', `This run was ${run.state}`, run);
}

/** @type {View} */
export async function runView(visit) {
  const path = `runs/${visit.path[0]}`;
  const top = region(head), state = region(stateCard), below = h('div.stack');
  let drawn = '', wait = 0;
  /** @param {string} stage @param {...Child} cards */
  const draw = (stage, ...cards) => {
    drawn = stage;
    fill(below, cards);
  };
  /** @param {FullRun} run @returns {Promise<boolean>} Whether there is more to come. */
  const show = async (run) => {
    const {results, tuning, ...rest} = run, stage = JSON.stringify([run.state, results.length, tuning]);
    if (stage !== drawn) draw(stage, await body(visit, run), excludedNote(run), environmentCard(run));
    top.show({...rest, progress: {done: 0, total: 0}, counts: {}, cases: [], case_counts: {},
      best: undefined});
    // Each answer holds every result, so a run of thousands is asked for less often.
    wait = 0.7 + results.length / 1000;
    state.show(rest);
    return isActive(run);
  };
  if (await show(await get(path, {}, visit.signal))) {
    poll(visit.signal, 100, async () => show(await get(path, {wait}, visit.signal)), showFailure);
  }
  return [top.element, state.element, below];
}
