<?php

declare(strict_types=1);

namespace Beanrow\Laravel;

use Illuminate\Contracts\Container\Container;
use Illuminate\Database\QueryException;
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

    /** What the job failed with, if its row was written inside a transaction, which may never commit. */
    private ?Throwable $unconfirmed = null;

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
        $outOfReach = $this->released && $this instanceof Jobs\RedisJob; // there, Laravel's delete() would miss it
        if (!$this->deleted && $this->failed) {
            // Laravel deletes a failed job before it writes the row. This verdict stands if it never gets that far.
            $this->link->say('bury the job failed, and its worker died before it was in failed_jobs');
        } elseif (!$this->deleted && !$outOfReach) {
            $this->link->say('done');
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
            $table = new FailedJobs($this->container, $this);
            if (!$this->recorded) {
                $this->link->say("bury $reason; it could not be written to failed_jobs: " . self::explain($obstacle));
            } elseif ($table->inTransaction()) {
                $this->unconfirmed = $e instanceof Throwable ? $e : new RuntimeException($reason);
                $this->link->say("bury $reason; its row in failed_jobs is in a transaction that the job left open");
            } else {
                $this->link->say("failed {$table->retryId()} $reason");
            }
        }
    }

    /** Once the job's code has ended, or is about to be killed, sees to it that a rollback has not taken its row. */
    public function confirmFailure(bool $dying): void
    {
        if ($this->unconfirmed === null) {
            return;
        }
        $table = new FailedJobs($this->container, $this);
        if ($table->secure($this->unconfirmed, $dying)) {
            $this->link->say("failed {$table->retryId()} " . self::explain($this->unconfirmed));
        }
    }

    /** A reason goes to logs and alerts. Laravel puts a query's values into its message: here, even a whole payload. */
    private static function explain(Throwable $e): string
    {
        $query = $e instanceof QueryException ? $e->getPrevious() : null;
        return get_class($e) . ': ' . ($query ? "{$query->getMessage()} (SQL: {$e->getSql()})" : $e->getMessage());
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
