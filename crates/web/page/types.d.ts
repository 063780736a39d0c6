// What passes between the page, its worker and the core. `src/job.rs` and `src/reply.rs` have the same shapes.

/** A file's name, and its place among the job's files. */
type Chosen = { name: string; id: number };

type Given =
  | { pack: Chosen }
  | { folder: { name: string; files: Record<string, number> } }
  | { url: { origin: string; path: string; query: boolean } };

/** What the reader asks for. */
type Asked = {
  sources: Given[];
  private: Given[];
  reports: Chosen[];
  statements: Chosen[];
  require_recheck: boolean;
  run: string | null;
  keys: string;
  linked: boolean;
  renamed: boolean;
};

type Remembered = { keys: string[]; records: Record<string, string> };

type Job = Asked & { now: number; records: Remembered["records"] };

type Reply = Remembered & {
  status: string | null;
  error: string | null;
  pages: string[];
  json: string | null;
  runs: [address: string, label: string][];
  finish: string | null;
  linked_key: boolean;
  other_key: string | null;
};

type Progress = { doing: string; percent?: number };

/** What the page sends its worker. */
type Start = { module: WebAssembly.Module; job: Job; files: ArrayBuffer[] };

/** What the worker sends the page. */
type Told = { progress: Progress } | { reply: Reply } | { crash: string };

/** What the core asks of the worker. */
type Call = Told | { job: true } | { file: number } | { get: { url: string; fresh: boolean } } | { body: true };
