<?php

declare(strict_types=1);

namespace Beanrow\Laravel;

use DomainException;
use Illuminate\Contracts\Container\Container;
use Illuminate\Queue\Console\WorkCommand;
use Illuminate\Queue\Events;
use Illuminate\Queue\Jobs\Job;
use Illuminate\Queue\RedisQueue;
use Illuminate\Queue\Worker;
use Symfony\Component\Console\Input\ArgvInput;
use Throwable;

/** Lets the app's own queue:work run, and takes over only where it would pop a job or sleep. */
final class Bridge
{
    use Pausing;

    public static self $current;

    private Link $link;
    private int $pid;

    /** Freed at shutdown, so that there is room to report that the memory has run out. */
    private ?string $ballast;

    private Container $app;
    private WorkCommand $command;

    /** @var array<string, mixed> the command's, which it forgets if a job runs it again */
    private array $options;

    private Worker $worker;
    private Connection $connection;

    /** The job that beanrow has not heard the last of. */
    private ?Job $job = null;

    private bool $owesNext = true;

    /** Whether Laravel's next sleep is for a pause. An idle pop has done its waiting, and beanrow keeps --rest. */
    private bool $sleepIsPause = true;

    public function __construct()
    {
        $this->link = new Link();
        $this->pid = getmypid();
        $this->ballast = str_repeat(' ', 32 << 10);
        register_shutdown_function(fn () => $this->shutDown());
    }

    /** Runs while the app boots, before its service providers. */
    public function install(Container $app): void
    {
        if (isset($this->app)) {
            return; // a job has booted an app of its own
        }
        $this->app = $app;
        if (!method_exists(Worker::class, 'popUsing')) {
            $this->refuse('laravel mode needs Laravel 8 or later; give this pool "mode: daemon"');
        }
        $app->afterResolving(WorkCommand::class, function (WorkCommand $command): void {
            if ($command->getName() === 'queue:work') {
                $this->command ??= $command;
                $name = (new ArgvInput())->getParameterOption('--name', 'default');
                Worker::popUsing($name, fn (callable $own, string $queues): ?object => $this->inJob()
                    ? self::popFirst($own, $queues)
                    : $this->pop());
            }
        });
        $app['events']->listen(Events\Looping::class, function (Events\Looping $event): void {
            $this->looping ??= $event;
            $this->attach();
        });
        $app['events']->listen(Events\WorkerStopping::class, fn (object $event) => $this->stopping($event));
        $app['events']->listen(Events\JobExceptionOccurred::class, function (object $event): void {
            if ($event->job === $this->job) {
                $this->job->thrown = $event->exception;
            }
        });
    }

    /** Reads the command's settings, which it has once it runs. */
    public function attach(): void
    {
        if (isset($this->connection)) {
            return;
        }
        if (!isset($this->command)) {
            $this->refuse('this is not the queue:work of a Laravel app; give this pool "mode: daemon"');
        }
        try {
            $name = $this->command->argument('connection');
            $this->connection = new Connection($this->app, $name, $this->command->option('queue'));
        } catch (DomainException $e) {
            $this->refuse($e->getMessage());
        }
        declareJobs();
        $this->worker = (fn (): Worker => $this->worker)->call($this->command);
        $this->options = $this->command->options();
        $this->lastRestart = $this->restartedAt();
        if (property_exists(Worker::class, 'memoryExceededExitCode')) {
            Worker::$memoryExceededExitCode = null; // beanrow knows the usual one for a recycle
        }
        // By now the listener that writes failed_jobs is there, so this one runs after it.
        $this->app['events']->listen(Events\JobFailed::class, function (Events\JobFailed $event): void {
            if ($event->job === $this->job) {
                $this->job->recorded = true;
            }
        });
        // Without its alarm Laravel has no timeout, and jobs may count on that. Only one that was asked for applies.
        $hasAlarm = extension_loaded('pcntl') && !$this->options['once'];
        $timed = $hasAlarm || (new ArgvInput())->hasParameterOption('--timeout');
        $this->link->announce(['settings' => [
            'url' => $this->connection->url,
            'tubes' => array_map('strval', array_keys($this->connection->queues)),
            'timeout' => $timed ? (float) $this->options['timeout'] : 0,
            'rest' => (float) ($this->options['rest'] ?? 0), // the flag came with Laravel 8.32
            'maxJobs' => (int) $this->options['max-jobs'],
            'maxTime' => (float) $this->options['max-time'],
        ]]);
    }

    private function refuse(string $why): void
    {
        $this->link->call("error $why");
        exit(1);
    }

    /** In mid-job, a pop or a sleep is that of a queue:work which the job has started, and is left as it is. */
    private function inJob(): bool
    {
        return $this->job !== null && $this->job->firing;
    }

    private static function popFirst(callable $pop, string $queues): ?object
    {
        foreach (explode(',', $queues) as $index => $queue) {
            if ($job = $pop($queue, $index)) {
                return $job;
            }
        }
        return null;
    }

    private function pop(): ?Job
    {
        $this->attach();
        $justChecked = $this->job !== null;
        $this->sleepIsPause = true;
        $this->want($this->openTubes(), 'queue:pause');
        $asked = hrtime(true);
        $frame = $this->ask();
        // Laravel looks for a restart or a pause before it pops. After a wait, that look is too old to go by.
        if ($frame === null || !($justChecked && hrtime(true) - $asked < 1e6) && !$this->admit($frame)) {
            $this->sleepIsPause = false;
            return null;
        }
        $this->owesNext = true;
        $job = $this->connection->queue instanceof RedisQueue
            ? new RedisJob($this->app, $this->connection, $this->link, $frame)
            : new BeanstalkdJob($this->app, $this->connection, $this->link, $frame);
        if (!isset($job->payload()['job'])) {
            $this->link->say('bury the body is not a Laravel payload, which is JSON with a "job"');
            $this->sleepIsPause = false;
            return null;
        }
        $this->sleepIsPause = ($this->options['rest'] ?? 0) <= 0;
        return $this->job = $job;
    }

    /** Takes the place of each sleep in Laravel's worker loop. */
    public function sleep(float $seconds): void
    {
        if ($this->inJob()) {
            \usleep((int) ($seconds * 1e6));
            return;
        }
        $this->attach();
        [$paused, $this->sleepIsPause] = [$this->sleepIsPause, true];
        // Laravel 8 takes --max-time to be over at each look during a pause, so maintenance mode is waited out here.
        for (; $paused; $paused = $this->isDown() && !$this->mustQuit()) {
            $this->want([], $this->whyPaused() ?? 'the app has paused its worker');
            if ($this->ask() !== null) {
                $this->link->say('pass');
                $this->link->call('next');
            }
        }
    }

    /** Ends the last job and waits for the next. */
    private function ask(): ?Frame
    {
        $this->conclude();
        if ($this->owesNext) {
            $this->owesNext = false;
            $this->link->call('next');
        }
        $frame = $this->link->receive();
        if ($this->link->closed) {
            $this->worker->shouldQuit = true;
        }
        return $frame;
    }

    private function conclude(): void
    {
        [$job, $this->job] = [$this->job, null];
        if ($job !== null && !$job->isDeletedOrReleased()) {
            $this->link->say("retry {$this->connection->retryAfter} the job was neither deleted nor released");
        } elseif ($job !== null) {
            $job->confirmFailure(false);
        }
    }

    /** In mid-job this is Laravel's timeout, which has dealt with the attempt and now kills the process. */
    private function stopping(Events\WorkerStopping $event): void
    {
        if (!$this->inJob()) {
            $this->conclude();
            return;
        }
        if ($event->status !== (Worker::$timedOutExitCode ?? Worker::EXIT_ERROR)) {
            return; // the end of a queue:work that the job has started
        }
        $this->link->say('timeout');
        $this->job->confirmFailure(true);
        if (!$this->job->isDeletedOrReleased()) {
            $ofCommand = max($this->options['backoff'], $this->options['delay']);
            $delays = explode(',', (string) ($this->job->backoff() ?? $ofCommand));
            $delay = max(0, (int) ($delays[$this->job->attempts() - 1] ?? end($delays)));
            $timeout = $this->job->timeout() ?? $this->options['timeout'];
            $this->link->say("retry $delay timed out after {$timeout}s");
        }
    }

    private function shutDown(): void
    {
        $this->ballast = null;
        $error = error_get_last();
        $fatal = E_ERROR | E_PARSE | E_CORE_ERROR | E_COMPILE_ERROR;
        // A child that a job has forked runs this too.
        if ($this->job !== null && $error !== null && $error['type'] & $fatal && getmypid() === $this->pid) {
            $this->link->say("fatal {$error['message']} in {$error['file']}:{$error['line']}");
        }
    }
}
