<?php

declare(strict_types=1);

use App\Jobs\SendInvoice;
use Illuminate\Database\Schema\Blueprint;
use Illuminate\Support\Facades\Artisan;
use Illuminate\Support\Facades\Schema;

Artisan::command('invoice {address*}', function (array $address): void {
    foreach ($address as $one) {
        SendInvoice::dispatch($one);
    }
})->describe('Queue an invoice for each address');

Artisan::command('setup', function (): void {
    file_put_contents(config('database.connections.sqlite.database'), '');
    Schema::create('failed_jobs', function (Blueprint $table): void {
        $table->id();
        $table->string('uuid')->nullable()->unique();
        foreach (['connection', 'queue', 'payload', 'exception'] as $column) {
            $table->longText($column);
        }
        $table->timestamp('failed_at')->useCurrent();
    });
    Schema::create('job_batches', function (Blueprint $table): void {
        $table->string('id')->primary();
        foreach (['name', 'failed_job_ids', 'options'] as $column) {
            $table->text($column)->nullable();
        }
        $numbers = ['total_jobs', 'pending_jobs', 'failed_jobs', 'created_at', 'cancelled_at', 'finished_at'];
        foreach ($numbers as $column) {
            $table->integer($column)->nullable();
        }
    });
})->describe('Create an empty database');
