<?php

// The bin/console of a Symfony application with one Redis transport. Usage: console.php send BODY... | COMMAND

declare(strict_types=1);

use Symfony\Component\Messenger;
use Symfony\Contracts\Service\ServiceLocatorTrait;

require 'Symfony/Component/Console/autoload.php';
require 'Symfony/Component/EventDispatcher/autoload.php';
require 'Symfony/Component/Messenger/autoload.php';
require 'Symfony/Component/Messenger/Bridge/Redis/autoload.php';

$transport = (new Messenger\Bridge\Redis\Transport\RedisTransportFactory())->createTransport(
    (string) getenv('MESSENGER_TRANSPORT_DSN'),
    ['consumer' => getenv('CONSUMER') ?: 'sender', 'delete_after_ack' => true],
    new Messenger\Transport\Serialization\PhpSerializer()
);
if ($argv[1] === 'send') {
    foreach (array_slice($argv, 2) as $body) {
        $transport->send(new Messenger\Envelope((object) ['body' => $body]));
    }
    exit;
}

$handle = function (stdClass $message): void {
    if ($message->body === 'long') {
        touch('busy');
        while (!file_exists('go')) {
            usleep(10000);
        }
    }
    file_put_contents('runs', "$message->body\n", FILE_APPEND);
};
$bus = new Messenger\MessageBus([
    new Messenger\Middleware\HandleMessageMiddleware(new Messenger\Handler\HandlersLocator(['*' => [$handle]])),
]);
$receivers = new class (['mail' => fn () => $transport]) implements Psr\Container\ContainerInterface {
    use ServiceLocatorTrait;
};
$events = new Symfony\Component\EventDispatcher\EventDispatcher();
$events->addSubscriber(new Messenger\EventListener\StopWorkerOnSigtermSignalListener());
$events->addSubscriber(new Messenger\EventListener\DispatchPcntlSignalListener());

$console = new Symfony\Component\Console\Application();
$routes = new Messenger\RoutableMessageBus($receivers, $bus);
$console->add(new Messenger\Command\ConsumeMessagesCommand($routes, $receivers, $events));
$console->run();
