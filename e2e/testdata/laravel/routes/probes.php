<?php

namespace App\Jobs;

use Illuminate\Cache\RateLimiting\Limit;
use Illuminate\Contracts\Queue\ShouldBeEncrypted;
use Illuminate\Contracts\Queue\ShouldBeUnique;
use Illuminate\Queue\Middleware\RateLimited;
use Illuminate\Queue\Middleware\WithoutOverlapping;
use Illuminate\Support\Facades\{Artisan, Bus, Cache, DB, Event, RateLimiter};

final class UniqueProbe extends Probe implements ShouldBeUnique
{
}

final class EncryptedProbe extends Probe implements ShouldBeEncrypted
{
}

app()->scoped('counter', fn () => (object) ['count' => 0]);
RateLimiter::for('hourly', fn () => Limit::perHour(1));

Event::listen('Illuminate\Queue\Events\Job*', function ($name, $arguments) {
    [$event, $job] = [$arguments[0], $arguments[0]->job ?? null];
    if ($job instanceof \Illuminate\Contracts\Queue\Job) {
        $thrown = $event->exception ?? null;
        Probe::note($job->resolveName(), '(' . implode(' ', array_filter([
            class_basename($name), $event->connectionName, $job->getQueue(),
            $job->isDeleted() ? 'deleted' : '', $job->isReleased() ? 'released' : '', $job->hasFailed() ? 'failed' : '',
            is_object($thrown) ? get_class($thrown) : '',
        ])) . ')');
    }
});

// With the file "fragile", the worker dies in the check that it makes once a job has arrived.
Event::listen(\Illuminate\Queue\Events\Looping::class, function () {
    $admitting = fn () => in_array('admit', array_column(debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS), 'function'));
    if (file_exists(getenv('SITE') . '/fragile') && $admitting()) {
        unlink(getenv('SITE') . '/fragile');
        exit(9);
    }
});

// Each argument is "LABEL|SCRIPT|SETTINGS", with the settings as JSON.
Artisan::command('probe {probes*}', function ($probes) {
    foreach ($probes as $probe) {
        [$label, $script, $settings] = explode('|', $probe) + [1 => 'ok', 2 => '{}'];
        $class = ['unique' => UniqueProbe::class, 'encrypted' => EncryptedProbe::class][$label] ?? Probe::class;
        dispatch(new $class($label, $script, json_decode($settings, true, 9, JSON_THROW_ON_ERROR)));
    }
});

// What the settings of "probe" cannot express.
Artisan::command('probe:composed', function () {
    foreach (['limited/1', 'limited/2'] as $label) {
        dispatch((new Probe($label))->through([new RateLimited('hourly')]));
    }
    foreach (['free', 'locked'] as $key) {
        $guard = (new WithoutOverlapping($key))->releaseAfter(0);
        $job = (new Probe("overlap/$key", 'ok', ['tries' => 2]))->through([$guard]);
        if ($key === 'locked') {
            Cache::lock($guard->getLockKey($job))->get();
        }
        dispatch($job);
    }
    Bus::chain([new Probe('chain/1'), new Probe('chain/2', 'throw'), new Probe('chain/3')])
        ->catch(fn () => \App\Jobs\Probe::note('chain', 'catch'))
        ->dispatch();
});

Artisan::command('probe:batch {label} {scripts*}', function ($label, $scripts) {
    Bus::batch(array_map(fn ($script, $n) => new Probe("$label/$n", $script), $scripts, range(1, count($scripts))))
        ->allowFailures()
        ->then(fn () => \App\Jobs\Probe::note($label, 'then'))
        ->catch(fn () => \App\Jobs\Probe::note($label, 'catch'))
        ->finally(fn ($batch) => \App\Jobs\Probe::note($label, "finally with $batch->failedJobs failed"))
        ->dispatch();
});

// Leaves an idle worker no time to notice the command by itself.
Artisan::command('probe:after {first} {label}', function ($first, $label) {
    Artisan::call($first);
    dispatch(new Probe($label, 'pid'));
});

Artisan::command('probe:failed', function () {
    $table = DB::table('failed_jobs')->orderBy('id')->get();
    echo json_encode($table->map(function ($row) {
        $payload = json_decode($row->payload, true);
        return [
            'ID' => $row->id, 'UUID' => $payload['uuid'], 'Label' => $payload['displayName'],
            'Connection' => $row->connection, 'Queue' => $row->queue, 'Attempts' => $payload['attempts'] ?? null,
            'Keys' => implode(' ', collect($payload)->keys()->sort()->all()),
            'Exception' => strstr($row->exception, ' in ', true) ?: $row->exception, 'Trace' => $row->exception,
        ];
    }));
});
