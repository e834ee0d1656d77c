// What the dashboard reads of schema/openapi.json. Only the type checker sees this file.

type Params = Record<string, number>;
type Strings = Record<string, string>;
type Clock = 'gpu' | 'wall';
type Query = Record<string, string | number | string[] | null | undefined>;
type Child = Node | string | null | undefined | false | Child[];
type Attributes = Record<string, string | number | boolean | undefined | Strings | Listener>;
type Listener = (event: any) => unknown;
type Point = {x: number; y: number};

/** What a view is given. The signal aborts when the user leaves it. */
interface Visit { path: string[]; query: URLSearchParams; signal: AbortSignal }
type View = (visit: Visit) => Child | Promise<Child>;

interface Device {
  id: string; kind: 'gpu' | 'cpu'; name: string; uuid?: string; compute_capability?: string;
  sm_count?: number; cpu_count?: number; memory_bytes?: number; l2_bytes?: number;
  max_sm_clock_mhz?: number; max_threads_per_sm?: number; warp_size?: number; versions: Strings;
  features: Record<string, {available: boolean; reason?: string; remedy?: string}>;
  ceilings?: {copy_gbps?: number; fp32_tflops?: number; tensor_tflops?: number};
  ceilings_fault?: string;
  queue?: {running?: number; queued: number; measuring_ceilings?: boolean};
}

interface Telemetry {
  sm_clock_mhz?: number; memory_clock_mhz?: number; temperature_c?: number; power_w?: number;
  power_limit_w?: number; throttle_reasons?: string[]; power_mode?: string; rails_w?: Params;
  max_sm_clock_mhz?: number;
}
interface Reading { id: string; read_at?: string; telemetry?: Telemetry; reason?: string }

interface Problem {
  name: string; description?: string; params: Params; variants: string[]; origin: string;
  definition: {buffers?: {name: string; type: string; role: string; count: string}[]};
}
interface Kernel {
  name: string; problem: string; variant: string; description?: string; library?: string;
  runs_on: 'gpu' | 'cpu'; format: string; variant_params: Params; available: boolean;
  reason?: string;
}
interface Catalogue { problems: Problem[]; kernels: Kernel[] }
interface StoredPlugin {
  id: string; name: string; description?: string; kernels: string[]; filename: string;
  size_bytes: number; origin: string; added_at?: string; current: boolean; manifest?: object;
  proposed_by?: string;
}
interface SourceFile { name: string; text: string }
interface FileDiff { name: string; diff: string }
interface Baseline { name: string; plugins: {id: string; name: string; set_at: string}[] }

interface Estimate { estimate_ns: number; ci_low_ns?: number; ci_high_ns?: number }
interface Timing extends Estimate {
  count: number; mean_ns?: number; stddev_ns?: number; min_ns?: number; p50_ns?: number;
  p95_ns?: number; p99_ns?: number; max_ns?: number; floor_ns?: number; warmup?: number;
  method?: string;
}
interface Transfer { bytes?: number; time_ns?: number; gbps?: number }
interface Samples { gpu: number[]; wall: number[] }
interface Launch {
  name: string; kind: string; duration_ns?: number; grid?: number[]; block?: number[];
  registers?: number; shared_bytes?: number; local_bytes?: number; bytes?: number;
  occupancy?: {
    theoretical_percent: number; blocks_per_sm: number; warps_per_sm: number; limiter: string;
    waves: number;
  };
  counters?: Params; figures?: Params;
}

/** A line of source; or with no line information an instruction, or a whole kernel. */
interface Place { file?: string; line?: number; kernel?: string; offset?: number; opcode?: string }
interface Waiting { samples_percent: number; caused_percent: number; stalls: Params }
interface ProfiledLine extends Place, Waiting { causes?: Params }
interface Instruction extends Waiting {
  offset: number; label?: string; text: string; file?: string; line?: number;
}
interface SassKernel { name: string; instructions: Instruction[] }

interface Remark {
  code: string; fault: boolean; launch?: number; message: string; remedy?: string;
  saves_ns?: number; lines?: number[];
}
interface LegendEntry { name: string; label: string; unit: string; formula?: string; proxy?: boolean }
interface Profile {
  tool: string; set: string; chip?: string; passes?: number; legend: LegendEntry[]; bound?: string;
  roofline?: {flops_per_byte?: number; ridge_flops_per_byte?: number; roof: string; share: number};
  diagnosis: Remark[]; lines?: ProfiledLine[]; line_samples?: number; listing?: string;
}

interface MappedLaunch {
  name: string; grid: number[]; block: number[]; threads: number; blocks: number; sms_used: number;
  imbalance: number; resident_blocks_per_sm?: number; waves?: number; threads_per_sm: number[];
  blocks_per_sm: number[]; last_start_ns?: number;
  starts: {every: number; block: number[]; sm: number[]; start_ns: number[]};
}
interface TracedThread {
  index: number; sm: number; block: number[]; thread: number[]; values: Strings; before?: Strings;
}
interface Placement {
  sm_count: number; launches: MappedLaunch[]; trace: {launch: number; threads: TracedThread[]};
}

interface Warning { code: string; message: string; remedy?: string }
interface Fill { kind?: string; dataset?: string }
interface Result {
  kernel: string; plugin?: string; device?: string; params: Params; variant_params?: Params;
  execution: 'module' | 'library' | 'cpu' | 'python'; library?: string;
  status: string; message?: string;
  verification: {
    status: string; reference?: string; recorded?: boolean;
    buffer?: string; mismatches?: number; first_index?: number;
    expected?: string; actual?: string;
  };
  clock?: Clock; cache: string; timings?: {gpu?: Timing; wall?: Timing}; host_call_ns?: number;
  host_overhead_percent?: number; bytes?: number; flops?: number; gbps?: number; tflops?: number;
  transfers?: {h2d?: Transfer; d2h?: Transfer}; launches?: Launch[]; telemetry?: Telemetry;
  pace?: string; warnings: Warning[]; compile_log?: string; log?: string;
  ranking?: {
    group: number; rank: number; tied: boolean; best: boolean; speedup_over_library?: number;
    library_kernel?: string; looser_tolerance?: boolean; counted_ns?: number;
  };
  ceiling?: {bound: string; gbps?: number; tflops?: number; share: number};
  outputs?: Record<string, {type: string; count: number; head: string[]}>;
  energy?: {
    scope: string; joules_per_launch: number; power_w?: number; gb_per_joule?: number;
    gflop_per_joule?: number;
  };
  inputs?: Record<string, Fill>; profile?: Profile; placement?: Placement;
  gate?: {case: number; side: string}; imported?: {source: string; run: number};
}

interface Ratio { ratio?: number; ci_low?: number; ci_high?: number }
interface Difference { field: string; a?: unknown; b?: unknown }
interface Acceptance { reason: string; token: string; accepted_at: string; run: number }
interface GateCase extends Ratio {
  kernel: string; params: Params; verdict: string; message?: string; pairs?: number; clock?: Clock;
  first_round?: Ratio; baseline_ns?: number; candidate_ns?: number; plugin?: string;
  baseline_kernel?: string; baseline_plugin?: string; same_code?: boolean;
  deviation?: 'slower' | 'removed' | 'output'; removed_by?: string; accepted?: Acceptance;
  changes: {field: string; baseline?: unknown; candidate?: unknown}[];
}

interface Setting {
  kernel: string; plugin?: string; params: Params; variant_params: Params; estimate_ns?: number;
  speedup?: number; ci_low?: number; ci_high?: number; is_default?: boolean; tied?: boolean;
}
interface TunedSize { problem: string; params: Params; leaders: Setting[]; importance?: Params }
interface Tuning { confirmed: boolean; sizes: TunedSize[] }
/** `index` is among the run's results, `evaluation` counts within a size, and `ns` is 0 if it failed. */
interface TriedPoint { result: Result; index: number; evaluation: number; ns: number }

interface Attachment {name: string; bytes: number}

interface Run {
  id: number; kind: string; state: string; message?: string; verdict?: string; cases?: GateCase[];
  case_counts?: Params; report?: Attachment; attachments?: Attachment[]; queue_position?: number;
  progress: {done: number; total: number; kernel?: string; stage?: string}; counts: Params;
  kernels: string[]; devices: string[]; tags: Strings; source?: string; created_at: string;
  started_at?: string; finished_at?: string; request: Record<string, any>;
  best?: Setting; tuning?: Tuning; excluded?: number;
  uncovered?: string[]; accepted?: Acceptance; accepted_cases?: number;
  promotion?: {baseline: string; plugins: string[]; token?: string; promoted: boolean; removed?: string[]};
  environment?: {
    host?: string; os?: string; os_kernel?: string; architecture?: string; kgauge_version?: string;
    board?: string; l4t_release?: string; power_mode?: string; devices: Device[];
  };
}
interface FullRun extends Run { results: Result[] }
interface RunPage { runs: Run[]; next: string | null }

/** One with a `status` is a failure, and has no times. */
interface SeriesPoint extends Partial<Estimate> {
  run: number; kind: string; created_at: string; commit?: string; branch?: string; plugin?: string;
  status?: string; kernel?: string; proposed?: boolean; dirty?: boolean; subject?: string; url?: string;
}
interface SeriesChange {
  index: number; run: number; before_ns: number; after_ns: number; ratio: number;
  cause: 'code' | 'machine';
}
interface HistoryPage { series: Series[]; branch?: string; next?: string }
interface Series {
  id: number; kernel: string; params: Params; device_name: string; power_mode?: string;
  problem_id?: string; clock: Clock; cache: string; source?: string; points: SeriesPoint[];
  earlier?: string; changes: SeriesChange[];
  annotations: {index: number; run: number; field: string; before?: string; after?: string}[];
}

interface ComparedResult {
  result: number; kernel: string; params: Params; status: string; clock?: Clock;
  estimate_ns?: number; plugin?: string;
}
interface ComparedPair extends Ratio {
  a?: ComparedResult; b?: ComparedResult; advice: string; message?: string; changes: Difference[];
  same_code?: boolean;
}
interface RunComparison {
  a: Run; b: Run; note: string; differences: Difference[]; rows: ComparedPair[];
}
interface ComparedFigure { label: string; unit: string; a?: number; b?: number; ratio?: number }
interface ComparedProfile {
  run: number; result: number; kernel: string; params: Params; diagnosis: Remark[];
}
interface ComparedLine { a?: string; b?: string; text?: string; a_ns: number; b_ns: number }
interface ProfileComparison {
  a: ComparedProfile; b: ComparedProfile; differences: string[]; rows: ComparedFigure[];
  launches: {a?: string; b?: string; rows: ComparedFigure[]}[]; lines?: ComparedLine[];
  changes: Difference[]; same_code?: boolean;
}

/** A labelled line across a chart. */
interface Marker { axis: 'x' | 'y'; value: number; label: string; colour?: string }

/** A global that web/chart.js defines. */
declare const Chart: any;
/** A global that web/prism.js defines. It has no languages if the build found no Prism. */
declare const Prism: any;
