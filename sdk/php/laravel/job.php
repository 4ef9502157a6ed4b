<?php

declare(strict_types=1);

namespace Beanrow\Laravel;

use Illuminate\Contracts\Container\Container;
use Illuminate\Queue\Events\JobTimedOut;
use Illuminate\Queue\Jobs;
use Illuminate\Queue\MaxAttemptsExceededException;
use Illuminate\Queue\TimeoutExceededException;
use RuntimeException;
use Throwable;

/** What a job fails with if it ended its worker: by a fatal error, by exit() or by a signal. */
final class WorkerDied extends RuntimeException
{
}

/** Makes one of Laravel's jobs speak to beanrow in place of the queue. */
trait Held
{
    /** Whether the handler is running. */
    public bool $firing = false;

    /** What the handler threw. */
    public ?Throwable $thrown = null;

    /** Whether failed_jobs has the job. */
    public bool $recorded = false;

    private Link $link;
    private Frame $frame;
    private Connection $connection;

    /** @var mixed */
    private $payload;

    public function __construct(Container $app, Connection $connection, Link $link, Frame $frame)
    {
        $this->container = $app;
        $this->connection = $connection;
        $this->connectionName = $connection->name;
        $this->queue = $connection->queues[$frame->tube] ?? $frame->tube;
        $this->link = $link;
        $this->frame = $frame;
    }

    public function getRawBody(): string
    {
        return $this->frame->body;
    }

    /**
     * Laravel asks about ten times for each job.
     *
     * @return mixed
     */
    public function payload()
    {
        return $this->payload ??= parent::payload();
    }

    public function attempts(): int
    {
        return $this->frame->attempt;
    }

    public function fire(): void
    {
        if ($this->frame->death !== null) {
            $this->reportDeath();
        }
        $this->firing = true;
        try {
            parent::fire();
        } finally {
            $this->firing = false;
        }
    }

    /** Throws in the handler's place, so that Laravel applies the job's own retry policy to the attempt. */
    private function reportDeath(): void
    {
        $cause = $this->causeOfDeath();
        if ($this->frame->death['timedOut'] && !empty($this->payload()['failOnTimeout'])) {
            $this->fail($cause);
        }
        if ($this->frame->death['timedOut'] && class_exists(JobTimedOut::class)) {
            $this->container['events']->dispatch(new JobTimedOut($this->connectionName, $this, $this->timeout()));
        }
        throw $cause;
    }

    private function causeOfDeath(): Throwable
    {
        ['reason' => $reason, 'stderr' => $stderr, 'timedOut' => $timedOut] = $this->frame->death;
        $message = rtrim("{$this->resolveName()}: $reason\n$stderr");
        if (!$timedOut) {
            return new WorkerDied($message);
        }
        $cause = class_exists(TimeoutExceededException::class)
            ? new TimeoutExceededException($message)
            : new MaxAttemptsExceededException($message);
        if (property_exists($cause, 'job')) {
            $cause->job = $this;
        }
        return $cause;
    }

    public function delete(): void
    {
        if (!$this->deleted && !$this->failed) {
            $this->link->say('done');
        } elseif (!$this->deleted) {
            // Laravel deletes a failed job before it writes the row. This verdict stands if it never gets that far.
            $this->link->say('bury the job failed, and its worker died before it was in failed_jobs');
        }
        $this->deleted = true;
    }

    /** @param mixed $delay */
    public function release($delay = 0): void
    {
        $this->released = true;
        if ($this->deleted) {
            $this->releaseDeleted($delay);
        } elseif ($this->thrown === null) {
            $this->link->say('release ' . max(0, $this->secondsUntil($delay)));
        } else {
            $this->link->say('retry ' . max(0, $this->secondsUntil($delay)) . ' ' . self::explain($this->thrown));
        }
    }

    /** @param ?Throwable $e */
    public function fail($e = null): void
    {
        if ($this->deleted) {
            parent::fail($e);
            return;
        }
        // Laravel may find that retryUntil has passed before it hears of the death.
        $e = $this->frame->death === null ? $e : $this->causeOfDeath();
        try {
            parent::fail($e);
            $this->recorded = true;
        } catch (Throwable $obstacle) {
            throw $obstacle;
        } finally {
            $reason = $e instanceof Throwable ? self::explain($e) : 'the job called fail()';
            $this->link->say($this->recorded
                ? "failed {$this->retryId()} $reason"
                : "bury $reason; it could not be written to failed_jobs: " . self::explain($obstacle));
        }
    }

    /** What queue:retry calls the job. The plain database driver numbers its rows. */
    private function retryId(): string
    {
        $failed = (array) $this->container['config']->get('queue.failed') + ['driver' => 'database'];
        if ($failed['driver'] !== 'database') {
            $byUuid = in_array($failed['driver'], ['database-uuids', 'dynamodb', 'file'], true);
            return $byUuid ? (string) ($this->uuid() ?? '-') : '-';
        }
        try {
            $rows = $this->container['db']->connection($failed['database'])->table($failed['table'])->useWritePdo();
            return (string) ($rows->where('payload', $this->frame->body)->orderByDesc('id')->value('id') ?? '-');
        } catch (Throwable $e) {
            return '-'; // the verdict must not wait on a hint
        }
    }

    private static function explain(Throwable $e): string
    {
        return get_class($e) . ": {$e->getMessage()}";
    }
}

/** What getPheanstalk() returns. Commands about the held job go to beanrow, and others to the app's own client. */
final class Pheanstalk
{
    private BeanstalkdJob $held;
    private object $client;

    public function __construct(BeanstalkdJob $held, object $client)
    {
        $this->held = $held;
        $this->client = $client;
    }

    /**
     * @param list<mixed> $arguments
     * @return mixed
     */
    public function __call(string $method, array $arguments)
    {
        $command = in_array($method, ['touch', 'delete', 'release', 'bury'], true);
        if (!$command || (string) reset($arguments)->getId() !== (string) $this->held->getJobId()) {
            return $this->client->$method(...$arguments);
        }
        return $method === 'touch' ? null : $this->held->$method($arguments['delay'] ?? $arguments[2] ?? 0);
    }
}

/** These extend Laravel's classes, so they cannot be declared before the app's autoloader is there. */
function declareJobs(): void
{
    final class BeanstalkdJob extends Jobs\BeanstalkdJob
    {
        use Held;

        /** @return int|string as pheanstalk 4, or a later one, has it */
        public function getJobId()
        {
            return $this->getPheanstalkJob()->getId();
        }

        public function bury(): void
        {
            $this->released = true;
            $this->link->say('bury the job called bury()');
        }

        public function getPheanstalk(): Pheanstalk
        {
            return new Pheanstalk($this, $this->connection->queue->getPheanstalk());
        }

        public function getPheanstalkJob(): object
        {
            static $modern;
            return $this->job ??= ($modern ??= class_exists(\Pheanstalk\Values\Job::class))
                ? new \Pheanstalk\Values\Job(new \Pheanstalk\Values\JobId($this->frame->id), $this->frame->body)
                : new \Pheanstalk\Job((int) $this->frame->id, $this->frame->body);
        }

        /** beanstalkd has no way to release a job that is deleted. */
        private function releaseDeleted(): void
        {
        }
    }

    final class RedisJob extends Jobs\RedisJob
    {
        use Held;

        /** @return mixed */
        public function getJobId()
        {
            return $this->payload()['id'] ?? null;
        }

        public function getRedisQueue(): object
        {
            return $this->connection->queue;
        }

        public function getReservedJob(): string
        {
            return json_encode(array_replace($this->payload(), ['attempts' => $this->attempts()]));
        }

        /**
         * On Redis, Laravel's release() brings back a job that is deleted.
         *
         * @param mixed $delay
         */
        private function releaseDeleted($delay): void
        {
            $this->connection->queue->deleteAndRelease($this->queue, $this, $delay);
        }
    }
}
