// It stores nothing, so that no task outlives a session on the device. It only explains a page that cannot load.
const offlinePage = `<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="color-scheme" content="light dark">
<meta http-equiv="refresh" content="10"><title>Offline</title>
<main style="font: 16px system-ui; text-align: center; padding: 30vh 16px"><h1>You are offline</h1>
<p>Your inbox opens as soon as the connection is back.</p></main></html>`;

addEventListener('fetch', (event) => {
  const isPage =
    event.request.mode === 'navigate' && event.request.url.split(/[?#]/)[0] === registration.scope;
  if (!isPage) return;
  const offline = () => new Response(offlinePage, { status: 503, headers: { 'content-type': 'text/html' } });
  event.respondWith(fetch(event.request).catch(offline));
});

addEventListener('push', (event) => {
  if (!event.data) return;
  const { title, body, url, lang, tag } = event.data.json();
  event.waitUntil(
    registration.showNotification(title, { body, lang, tag, icon: 'icon-192.png', data: { url } }),
  );
});

addEventListener('notificationclick', (event) => {
  event.notification.close();
  event.waitUntil(openPage(event.notification.data.url));
});

// A tab that shows something else may hold a half-written answer, and is left alone.
async function openPage(url) {
  const tabs = await clients.matchAll({ type: 'window', includeUncontrolled: true });
  const showing = tabs.find((tab) => tab.url === url);
  await (showing ? showing.focus() : clients.openWindow(url));
}
