import { render } from "preact";
import { useEffect } from "preact/hooks";
import { ask, rememberToken } from "./lib/api.js";
import { plain, sum } from "./lib/format.js";
import { html } from "./lib/html.js";
import { obeyKeys } from "./lib/keys.js";
import { usePoll } from "./lib/poll.js";
import { route } from "./lib/route.js";
import { Buried } from "./pages/buried.js";
import { Failures } from "./pages/failures.js";
import { JobPage } from "./pages/job.js";
import { Log } from "./pages/log.js";
import { Overview } from "./pages/overview.js";
import { Pools } from "./pages/pools.js";
import { TubePage } from "./pages/tube.js";
import { Tubes } from "./pages/tubes.js";
import { Notice } from "./parts/basics.js";
import { Dialog } from "./parts/dialog.js";
import { Gate } from "./parts/gate.js";
import { Shell } from "./parts/shell.js";
import { Tasks } from "./parts/tasks.js";

/** @import { Polled } from "./lib/poll.js" */
/** @import { Census, Status } from "./lib/types.js" */

const pages = [
  { page: "", title: "Overview", View: Overview },
  { page: "pools", title: "Pools", View: Pools },
  { page: "tubes", title: "Tubes", View: Tubes },
  { page: "tube", title: "Jobs", View: TubePage, under: "tubes" },
  { page: "job", title: "Job", View: JobPage, under: "tubes" },
  { page: "buried", title: "Buried", View: Buried },
  { page: "failures", title: "Failures", View: Failures },
  { page: "log", title: "Log", View: Log },
];
const topPages = pages.filter(({ under }) => !under);

/** @param {{status: Status, census: Polled<Census>, error?: Error}} props */
function Dashboard({ status, census, error }) {
  const { page, query } = route.use();
  const shown = pages.find((entry) => entry.page === page) ?? pages[0];
  useEffect(() => {
    document.title = `${shown.title} · ${status.name} · beanrow`;
  }, [shown, status.name]);

  const menu = topPages.map((entry) => ({
    ...entry,
    current: entry.page === (shown.under ?? shown.page),
    alarm: {
      buried: sum(census.data?.tubes ?? [], (tube) => tube.buried),
      pools: status.pools.filter(({ state }) => state === "degraded").length,
    }[entry.page],
  }));
  return html`
    <${Shell} status=${status} offline=${Boolean(error)} menu=${menu} view=${shown.page}>
      ${error && html`
        <${Notice} title="Lost contact:">${error.message}. This is the last that was seen; the page keeps trying.<//>`}
      ${status.queue_error && html`<${Notice} title="The bundled queue cannot write:">${status.queue_error}<//>`}
      ${census.data?.queues.map(({ queue, error: why }) => why && html`
        <${Notice} title="The queue ${queue} is unavailable, so its jobs are not counted:">${plain(why)}<//>`)}
      <${shown.View} status=${status} census=${census} query=${query} />
    <//>
    <${Dialog} />
    <${Tasks} />`;
}

function App() {
  // The time limit shows an instance that is frozen, or a network that drops packets, as lost.
  /** @type {Polled<Status>} */
  const { data, error } = usePoll("status", 2, async (path, signal) => {
    const status = await ask(path, AbortSignal.any([signal, AbortSignal.timeout(10_000)]));
    rememberToken();
    return status;
  });
  /** @type {Polled<Census>} */
  const census = usePoll("tubes");
  if (!data || error?.status === 401) return html`<${Gate} error=${error} />`;
  return html`<${Dashboard} status=${data} census=${census} error=${error} />`;
}

obeyKeys(topPages.map(({ page }) => page));
render(html`<${App} />`, document.body);
