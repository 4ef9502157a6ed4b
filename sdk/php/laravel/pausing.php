<?php

declare(strict_types=1);

namespace Beanrow\Laravel;

use Illuminate\Queue\Events;
use Illuminate\Queue\Worker;
use Throwable;

/** The part of the Bridge that knows which jobs the worker wants: after queue:restart, down or queue:pause. */
trait Pausing
{
    private ?Events\Looping $looping = null;

    /** @var mixed when queue:restart last ran, as of the boot */
    private $lastRestart;

    /** @var list<string> the queues that queue:pause holds */
    private array $paused = [];

    /** @var ?array{list<string>, string} what beanrow was last told: the tubes that are wanted, or why none is */
    private ?array $announced = null;

    /** Makes Laravel's checks again, and passes the job up unless it may run here and now. */
    private function admit(Frame $frame): bool
    {
        $this->link->say('pass'); // first, so that a check that hangs or crashes costs the job no attempt
        try {
            if ($this->mustQuit()) {
                $this->worker->shouldQuit = true;
                return false; // with no "next", the job waits for this worker's successor
            }
            $vetoed = fn (): bool => $this->looping !== null && $this->app['events']->until($this->looping) === false;
            $pause = $this->whyPaused() ?? ($vetoed() ? 'the app has paused its worker' : null);
            $this->want($pause === null ? $this->openTubes() : [], $pause ?? 'queue:pause');
        } catch (Throwable $e) {
            $this->want([], 'the app cannot tell whether it is paused');
            $this->link->call('next');
            throw $e;
        }
        $admitted = $pause === null && !in_array($this->connection->queues[$frame->tube] ?? '', $this->paused, true);
        $admitted ? $this->link->say('take') : $this->link->call('next');
        return $admitted;
    }

    private function mustQuit(): bool
    {
        return $this->worker->shouldQuit || $this->restartedAt() != $this->lastRestart;
    }

    /** @return mixed */
    private function restartedAt()
    {
        return (Worker::$restartable ?? true) ? $this->app['cache.store']->get('illuminate:queue:restart') : null;
    }

    private function isDown(): bool
    {
        return !$this->options['force'] && $this->app->isDownForMaintenance();
    }

    private function whyPaused(): ?string
    {
        if ($this->isDown()) {
            return 'maintenance mode';
        }
        return $this->worker->paused ? 'the worker got SIGUSR2' : null;
    }

    /**
     * Laravel leaves queue:pause to whoever replaces its pop.
     *
     * @return list<int|string>
     */
    private function openTubes(): array
    {
        [$manager, $name, $queues] = [$this->worker->getManager(), $this->connection->name, $this->connection->queues];
        if (!(Worker::$pausable ?? true) || !method_exists($manager, 'isPaused')) {
            return array_keys($queues);
        }
        $paused = method_exists($manager, 'getPausedQueues')
            ? $manager->getPausedQueues($name, array_values($queues))
            : array_filter($queues, fn (string $queue): bool => $manager->isPaused($name, $queue));
        if ($paused != $this->paused && class_exists(Events\WorkerQueuePaused::class)) {
            foreach (array_diff($paused, $this->paused) as $queue) {
                $this->app['events']->dispatch(new Events\WorkerQueuePaused($name, $queue));
            }
            foreach (array_diff($this->paused, $paused) as $queue) {
                $this->app['events']->dispatch(new Events\WorkerQueueResumed($name, $queue));
            }
        }
        $this->paused = array_values($paused);
        return array_keys(array_diff($queues, $paused));
    }

    /** @param list<int|string> $tubes */
    private function want(array $tubes, string $whyNone): void
    {
        $state = [$tubes, $tubes === [] ? $whyNone : ''];
        if ($state !== $this->announced) {
            $this->announced = $state;
            $this->link->announce(['tubes' => array_map('strval', $tubes), 'paused' => $state[1]]);
        }
    }
}
