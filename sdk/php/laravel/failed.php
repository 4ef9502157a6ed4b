<?php

declare(strict_types=1);

namespace Beanrow\Laravel;

use Illuminate\Contracts\Container\Container;
use Illuminate\Contracts\Queue\Job;
use Throwable;

/** One job's place in the app's failed_jobs. Its methods do not throw: the verdict must not wait on them. */
final class FailedJobs
{
    private Container $app;
    private Job $job;

    /** @var array<string, mixed> */
    private array $config;

    public function __construct(Container $app, Job $job)
    {
        $this->app = $app;
        $this->job = $job;
        $this->config = (array) $app['config']->get('queue.failed') + ['driver' => 'database', 'database' => null];
    }

    /** What queue:retry calls the job, or "-". The plain database driver numbers its rows. */
    public function retryId(): string
    {
        if ($this->config['driver'] !== 'database') {
            $byUuid = in_array($this->config['driver'], ['database-uuids', 'dynamodb', 'file'], true);
            return $byUuid ? (string) ($this->job->uuid() ?? '-') : '-';
        }
        try {
            return (string) ($this->rows()->orderByDesc('id')->value('id') ?? '-');
        } catch (Throwable $e) {
            return '-';
        }
    }

    /** Laravel writes the row through the connection that the job uses. */
    public function inTransaction(): bool
    {
        try {
            return in_array($this->config['driver'], ['database', 'database-uuids'], true)
                && $this->database()->transactionLevel() > 0;
        } catch (Throwable $e) {
            return false; // the app has a store of its own
        }
    }

    /** Writes the row again if it was rolled back, and reports whether it is there for good. */
    public function secure(Throwable $cause, bool $dying): bool
    {
        try {
            if ($dying) {
                $this->database()->rollBack(0); // as the end of the process would
            }
            if ($this->inTransaction()) {
                return false;
            }
            if (!$this->rows()->exists()) {
                [$failer, $job] = [$this->app['queue.failer'], $this->job];
                $failer->log($job->getConnectionName(), $job->getQueue(), $job->getRawBody(), $cause);
            }
            return true;
        } catch (Throwable $e) {
            return false;
        }
    }

    private function database(): object
    {
        return $this->app['db']->connection($this->config['database']);
    }

    private function rows(): object
    {
        $rows = $this->database()->table($this->config['table'])->useWritePdo();
        return $this->config['driver'] === 'database'
            ? $rows->where('payload', $this->job->getRawBody())
            : $rows->where('uuid', $this->job->uuid());
    }
}
