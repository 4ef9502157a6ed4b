<?php

/**
 * The beanrow worker library, for PHP 8.1 and later. Save it with: beanrow sdk php > beanrow.php
 *
 *     require 'beanrow.php';
 *
 *     Beanrow\work(function (Beanrow\Job $job): void {
 *         send_mail(json_decode($job->body));
 *     });
 *
 * A handler that returns has done its job. One that throws, dies or exits has failed, and the job is retried.
 * The same script runs in a pool with "mode: exec" and in one with "mode: stream".
 */

declare(strict_types=1);

namespace Beanrow;

// die('no database') exits with 0, which in exec mode would delete the job. So a script that requires this file itself
// promises a verdict now, before it boots. An autoloader may load it into programs that never call work().
if (getenv('BEANROW_MODE') === 'exec' && count(debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS)) === 1) {
    @file_put_contents('php://fd/3', "next\n");
}

/**
 * Calls the handler with each job, and returns when beanrow has no more for this process.
 *
 * @param callable(Job): mixed $handler
 */
function work(callable $handler): void
{
    if (PHP_SAPI !== 'cli') {
        quit('a worker needs the command-line PHP, not ' . PHP_SAPI . '; start it as "php worker.php"');
    }
    $mode = getenv('BEANROW_MODE');
    $worker = match ($mode) {
        'stream' => new StreamWorker(),
        'exec' => new ExecWorker(),
        false => new TrialWorker(),
        default => quit("a pool with \"mode: $mode\" hands this worker no jobs; use \"mode: stream\""),
    };
    $worker->run($handler);
}

/**
 * One run of one job. bury(), defer() and retry() take effect when the handler ends, and the first call counts.
 *
 * @property-read string $tube
 * @property-read int $attempt counts this run, so the first is 1
 * @property-read int $priority lower goes first
 * @property-read int $age seconds since the job was put
 */
final class Job
{
    /** @var array{tube: string, attempt: int, priority: int, age: int}|null */
    private ?array $info = null;

    /** @internal */
    public function __construct(
        public readonly string $id,
        public readonly string $body,
        private readonly Worker $worker,
    ) {
    }

    /** Sets the job aside until an operator kicks it, because it will never work as it is. */
    public function bury(string $reason = ''): void
    {
        $this->worker->decide($this, 'bury', $reason);
    }

    /** Runs the job again later, without spending an attempt. */
    public function defer(int|float $seconds): void
    {
        $this->worker->decide($this, 'defer ' . self::whole($seconds));
    }

    /** Fails this attempt. The next one comes after $seconds, or else after the pool's backoff. */
    public function retry(int|float|null $seconds = null, string $reason = ''): void
    {
        $this->worker->decide($this, 'retry ' . ($seconds === null ? '-' : self::whole($seconds)), $reason);
    }

    /** These properties cost a round trip, so they are fetched when the first one is read. */
    public function __get(string $name): string|int
    {
        $this->info ??= $this->worker->describe($this);
        return $this->info[$name] ?? throw new \LogicException("A Beanrow\\Job has no property \$$name");
    }

    public function __isset(string $name): bool
    {
        return in_array($name, ['tube', 'attempt', 'priority', 'age'], true);
    }

    public function __set(string $name, mixed $value): void
    {
        throw new \LogicException("Cannot set \$$name: a Beanrow\\Job is read-only");
    }

    private static function whole(int|float $seconds): int
    {
        return (int) ceil(max(0, $seconds));
    }
}

/** @internal The loop that turns each way a handler can end into a verdict. Subclasses carry jobs and verdicts. */
abstract class Worker
{
    private const FATAL = E_ERROR | E_PARSE | E_CORE_ERROR | E_COMPILE_ERROR | E_USER_ERROR;

    private int|false $pid = false;
    private ?Job $job = null;
    private ?string $verdict = null;

    /** Memory that is given up to report that there is none left. */
    private string $reserve = '';

    /** Sends the verdict on the previous job, unless this is the first call, and waits for the next job. */
    abstract protected function next(?string $verdict): ?Job;

    /** Sends the verdict and asks for nothing more. */
    abstract protected function settle(string $verdict): void;

    /** @return list<string> the held job's tube, attempt, priority and age */
    abstract protected function info(): array;

    /** @param callable(Job): mixed $handler */
    public function run(callable $handler): void
    {
        $this->pid = getmypid();
        $this->reserve = str_repeat(' ', 64 << 10);
        register_shutdown_function($this->lastWords(...));

        for ($this->job = $this->next(null); $this->job !== null; $this->job = $this->next($verdict)) {
            try {
                $handler($this->job);
            } catch (\Throwable $thrown) {
                file_put_contents('php://stderr', "$thrown\n");
                $this->verdict ??= self::line('retry -', get_debug_type($thrown) . ': ' . $thrown->getMessage());
                unset($thrown);
            }
            if ($this->forked()) {
                exit($this->verdict === null ? 0 : 1);
            }
            $verdict = $this->verdict ?? 'done';
            $this->job = $this->verdict = null;
        }
    }

    public function decide(Job $job, string $verdict, string $reason = ''): void
    {
        $this->mustHold($job);
        $this->verdict ??= self::line($verdict, $reason);
    }

    /** @return array{tube: string, attempt: int, priority: int, age: int} */
    public function describe(Job $job): array
    {
        $this->mustHold($job);
        [$tube, $attempt, $priority, $age] = $this->info();
        return ['tube' => $tube, 'attempt' => (int) $attempt, 'priority' => (int) $priority, 'age' => (int) $age];
    }

    /** Runs when the process ends. After a plain exit() it says nothing, and beanrow judges the exit code. */
    private function lastWords(): void
    {
        $this->reserve = '';
        if ($this->job === null || $this->forked()) {
            return;
        }
        $error = error_get_last();
        if ($error !== null && $error['type'] & self::FATAL) {
            $this->verdict ??= self::line('retry -', "Fatal error: $error[message] in $error[file]:$error[line]");
        }
        if ($this->verdict !== null) {
            $this->settle($this->verdict);
        }
    }

    private function mustHold(Job $job): void
    {
        if ($job !== $this->job) {
            throw new \LogicException("Job $job->id is over: its handler has already ended");
        }
        if ($this->forked()) {
            throw new \LogicException("A forked child cannot speak for job $job->id; do this before the fork");
        }
    }

    /** A child of pcntl_fork() shares the descriptors, and must never use them. */
    private function forked(): bool
    {
        return getmypid() !== $this->pid;
    }

    private static function line(string $verdict, string $reason): string
    {
        return rtrim("$verdict " . preg_replace('/[\x00-\x20\x7f]+/', ' ', substr(trim($reason), 0, 2048)));
    }
}

/** @internal A worker that beanrow started, and listens to on descriptor 3. */
abstract class PoolWorker extends Worker
{
    /** @var resource|false */
    private $output;

    /** Says "next", which in exec mode means that exit code 0 alone is no success. */
    public function __construct()
    {
        $this->output = @fopen('php://fd/3', 'wb');
        if ($this->output === false || !$this->write("next\n")) {
            quit('cannot write to descriptor 3; a wrapper such as sudo may have closed it');
        }
    }

    protected function settle(string $verdict): void
    {
        $this->write("$verdict\n");
    }

    protected function write(string $lines): bool
    {
        return @fwrite($this->output, $lines) === strlen($lines);
    }
}

/** @internal One job, with its body on standard input. */
final class ExecWorker extends PoolWorker
{
    protected function next(?string $verdict): ?Job
    {
        if ($verdict !== null) {
            $this->settle($verdict);
            return null;
        }
        for ($body = ''; !feof(STDIN);) { // a signal can cut a read short
            $body .= stream_get_contents(STDIN);
        }
        return new Job((string) getenv('BEANROW_JOB_ID'), $body, $this);
    }

    protected function info(): array
    {
        $variable = fn (string $name): string => (string) getenv("BEANROW_$name");
        return array_map($variable, ['TUBE', 'ATTEMPT', 'PRIORITY', 'AGE']);
    }
}

/** @internal Many jobs, in frames on standard input. */
final class StreamWorker extends PoolWorker
{
    /** @var resource */
    private $input;

    /** @var resource|false keeps /dev/null open as descriptor 0 */
    private $nothing;

    /** Moves the frames off descriptor 0, where a program that the handler starts would wait for them or eat them. */
    public function __construct()
    {
        $this->input = fopen('php://fd/0', 'rb') ?: quit('cannot read standard input');
        stream_set_chunk_size($this->input, 64 << 10);
        try {
            \FFI::cdef('int close(int);')->close(0); // unlike fclose(), this leaves the constant STDIN usable
        } catch (\Error) {
            fclose(STDIN);
        }
        $this->nothing = fopen('/dev/null', 'rb');
        parent::__construct();
    }

    protected function next(?string $verdict): ?Job
    {
        if ($verdict !== null && !$this->write("$verdict\nnext\n")) {
            return null;
        }
        $header = $this->answer('job', 2);
        if ($header === null) {
            return null;
        }
        $body = $this->read((int) $header[1]);
        if ($this->read(1) !== "\n") {
            quit("the body of job $header[0] does not have the length that was announced");
        }
        return new Job($header[0], $body, $this);
    }

    protected function info(): array
    {
        $this->write("info\n");
        return $this->answer('info', 4) ?? quit('beanrow went away in the middle of a job');
    }

    /** @return list<string>|null the fields after the first word of a line, or null at the end of the input */
    private function answer(string $word, int $count): ?array
    {
        // Here and in read(), a signal can cut a read short.
        for ($line = (string) fgets($this->input); !str_ends_with($line, "\n"); $line .= fgets($this->input)) {
            if (feof($this->input)) {
                return null;
            }
        }
        $fields = explode(' ', rtrim($line));
        if (array_shift($fields) !== $word || count($fields) < $count) {
            quit("expected \"$word\" on standard input; did something else read from it before work() was called?");
        }
        return $fields;
    }

    private function read(int $length): string
    {
        $bytes = '';
        while (strlen($bytes) < $length) {
            if (feof($this->input)) {
                quit('beanrow went away in the middle of a job');
            }
            $bytes .= stream_get_contents($this->input, $length - strlen($bytes));
        }
        return $bytes;
    }
}

/** @internal Outside beanrow: tries the handler on one body from standard input, and prints the verdict. */
final class TrialWorker extends Worker
{
    protected function next(?string $verdict): ?Job
    {
        if ($verdict !== null) {
            $this->settle($verdict);
            return $verdict === 'done' ? null : exit(1);
        }
        fwrite(STDERR, "beanrow.php: not started by \"beanrow run\", so trying one job body from standard input\n");
        $body = stream_isatty(STDIN) ? '' : (string) stream_get_contents(STDIN);
        if ($body === '') {
            quit("no body given; name this script in workers.yaml, or try: echo BODY | php {$_SERVER['SCRIPT_NAME']}");
        }
        return new Job('0', $body, $this);
    }

    protected function settle(string $verdict): void
    {
        fwrite(STDERR, "beanrow.php: verdict: $verdict\n");
    }

    protected function info(): array
    {
        return ['default', '1', '1024', '0'];
    }
}

/** @internal Ends the process over a mistake that is not the handler's, so that no handler can catch it. */
function quit(string $why): never
{
    file_put_contents('php://stderr', "beanrow.php: $why\n");
    exit(2);
}
