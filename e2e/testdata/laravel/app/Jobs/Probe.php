<?php

namespace App\Jobs;

use Illuminate\Bus\Batchable;
use Illuminate\Bus\Queueable;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Queue\InteractsWithQueue;
use Illuminate\Queue\Jobs\RedisJob;
use Illuminate\Support\Facades\Artisan;
use Illuminate\Support\Facades\DB;
use RuntimeException;

/** Does what its script says for each attempt, as in "throw,release,ok", and keeps a journal. */
class Probe implements ShouldQueue
{
    use Batchable;
    use InteractsWithQueue;
    use Queueable;

    public $tries;
    public $backoff;
    public $timeout;
    public $failOnTimeout = false;
    public $maxExceptions;
    public $retryUntil;

    public function __construct(public $label, public $script = 'ok', $settings = [])
    {
        foreach ($settings as $name => $value) {
            $this->$name = $value;
        }
    }

    /** A label's part before a slash names its scenario. */
    public static function note($label, $text)
    {
        file_put_contents(getenv('SITE') . '/journal', "$label: $text\n", FILE_APPEND);
    }

    public function displayName()
    {
        return $this->label;
    }

    public function handle()
    {
        self::note($this->label, "run {$this->attempts()}");
        $attempts = explode(',', $this->script);
        foreach (explode('+', $attempts[$this->attempts() - 1] ?? end($attempts)) as $step) {
            $this->perform(...explode(' ', $step));
        }
    }

    public function failed($e)
    {
        self::note($this->label, 'failed');
        if ($this->label === 'doomed') {
            exit(4);
        }
    }

    private function perform($step, $argument = '0')
    {
        static $kept, $restarted = false;
        $say = fn ($text) => self::note($this->label, $text);
        $exists = fn () => file_exists(getenv('SITE') . "/$argument");
        $await = function () use ($exists) {
            while (!$exists()) {
                usleep(5000);
            }
        };
        match ($step) {
            'ok' => null,
            'throw' => throw new RuntimeException("attempt {$this->attempts()}\nwent wrong"),
            'need' => $exists() || throw new RuntimeException("there is no $argument"),
            'await' => $await(),
            'release' => $this->release((int) $argument),
            'fail' => $this->fail(new RuntimeException('given up')),
            'begin' => DB::beginTransaction(),
            'commit' => DB::commit(),
            'rollback' => DB::rollBack(),
            'work' => Artisan::call('queue:work', [
                '--queue' => $argument, '--stop-when-empty' => true, '--sleep' => 0,
            ]),
            'delete' => $this->delete(),
            'sleep' => $say(sleep((int) $argument) ? 'woken' : 'slept'),
            'hang' => sleep(3600),
            'block' => $this->block(),
            'exhaust' => $kept = str_repeat('x', 1 << 30),
            'keep' => $kept = [ini_set('memory_limit', '-1'), str_repeat('x', $argument << 20)],
            'exit' => exit((int) $argument),
            'kill' => posix_kill(getmypid(), SIGKILL),
            'pause' => posix_kill(getmypid(), SIGUSR2),
            'stderr' => fwrite(STDERR, "$argument\n"),
            'echo' => print("done\nnext\nbury\njob 1 1\n"),
            'scribble' => shell_exec('(echo hello; head -c 3000000 /dev/zero; echo) >&5'),
            'stdin' => $say('read ' . json_encode($this->readInput())),
            'count' => $say('count ' . ++app('counter')->count),
            'restart' => $restarted = Artisan::call('queue:restart') === 0,
            'down' => [Artisan::call('down'), dispatch(new Probe('down/later'))],
            'fresh' => $say($restarted ? 'in the old worker' : 'in a fresh worker'),
            'touch' => $this->job instanceof RedisJob || $this->job->getPheanstalk()->touch(
                $this->job->getPheanstalkJob()
            ),
            'pid' => $say('pid ' . getmypid()),
            'clock' => $say('clock ' . microtime(true)),
            'uid' => $say('uid ' . posix_geteuid()),
            'ini' => $say("$argument=" . ini_get($argument)),
            'env' => $say("$argument=" . getenv($argument)),
            'folder' => $say('in ' . basename(base_path())),
        };
    }

    /** A daemon's input is open and empty, so this must not wait for its end. */
    private function readInput()
    {
        stream_set_blocking(STDIN, false);
        return shell_exec('cat 2>/dev/null') . stream_get_contents(STDIN);
    }

    /** Laravel's alarm cannot break into this read. */
    private function block()
    {
        [$silent, $socket] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
        stream_set_timeout($socket, 3600);
        fread($socket, 1);
    }
}
