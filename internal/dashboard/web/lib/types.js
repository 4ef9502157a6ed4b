// The answers of the control API, as far as the page reads them.

/**
 * @typedef {object} Status
 * @property {string} name
 * @property {number} pid
 * @property {string} version
 * @property {string} started
 * @property {string} state
 * @property {string} [queue_error]
 * @property {string[]} [differs]
 * @property {Pool[]} pools
 * @property {Schedule[]} [schedules]
 */

/**
 * @typedef {object} Pool
 * @property {string} name
 * @property {string} mode
 * @property {string} state
 * @property {string} [reason]
 * @property {string} [output]
 * @property {boolean} [paused]
 * @property {{min: number, max: number}} numprocs
 * @property {number} generation
 * @property {string} [queue]
 * @property {string} [queue_error]
 * @property {string[]} [tubes]
 * @property {Backlog} [backlog]
 * @property {{done: number, retried: number, buried: number, restarts: Record<string, number> | null}} counts
 * @property {string[]} [differs]
 * @property {Worker[]} workers
 */

/**
 * @typedef {object} Worker
 * @property {number} slot
 * @property {number} pid
 * @property {string} state
 * @property {number} rss
 * @property {number} jobs
 * @property {number} uptime_seconds
 * @property {{id: string, running_seconds: number, class?: string}} [job]
 * @property {{at: string, exit: string, output?: string}} [last_exit]
 */

/** @typedef {{name: string, when: string, next?: string, last?: string, running: boolean, error?: string}} Schedule */
/** @typedef {"ready" | "delayed" | "reserved" | "buried"} JobState */
/** @typedef {Record<JobState | "oldest_seconds", number>} Backlog */
/** @typedef {{at: number, done: number, failed: number, backlog?: Backlog}} Sample */
/** @typedef {Backlog & {queue: string, tube: string, pools: string[], per_second: number | null}} Tube */
/** @typedef {{queue: string, error?: string}} Health */
/** @typedef {{tubes: Tube[], queues: Health[]}} Census */

/**
 * @typedef {object} Job
 * @property {string} id
 * @property {string} queue
 * @property {string} tube
 * @property {JobState} state
 * @property {number} priority
 * @property {number} [delay_seconds]
 * @property {number} [ttr_seconds]
 * @property {number} age_seconds
 * @property {number} attempts
 * @property {string} [reason]
 * @property {string} [stderr]
 * @property {number} size
 * @property {boolean} [truncated]
 * @property {string} [body]
 * @property {string} [body_base64]
 */

/** @typedef {{total: number, scanned: number, count: number, more?: boolean, skipped?: {reason: string}[]}} Progress */
/** @typedef {{queue: string, tube: string, reason: string, count: number, example: Job}} Group */
/** @typedef {{groups: Group[], buried: number, grouped: number, queues: Health[]}} Reasons */
/** @typedef {{queue: string, tube: string, states?: string[], grep?: string, reason?: string}} Selection */

/**
 * @typedef {object} Failure
 * @property {string} at
 * @property {string} pool
 * @property {string} queue
 * @property {string} tube
 * @property {string} id
 * @property {number} attempt
 * @property {string} reason
 * @property {number} [exit_code]
 * @property {number} [signal]
 * @property {string} [stderr]
 * @property {string} fate
 * @property {number} [retry_in_seconds]
 * @property {string} [class]
 * @property {string} [retry_command]
 */

/**
 * @typedef {object} Entry
 * @property {string} time
 * @property {string} [level]
 * @property {string} [stream]
 * @property {string} [pool]
 * @property {number} [slot]
 * @property {string} [job]
 * @property {string} msg
 * @property {{key: string, value: string}[]} [attrs]
 */

/** @typedef {{status: Status, census: import("./poll.js").Polled<Census>, query: URLSearchParams}} PageProps */

export {};
