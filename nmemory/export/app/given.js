// What the hooks gave the agents this week: a bar for each day, and how often each note came.

/** Counts the deliveries of each note, by its id. A delivery is a time and the ids that it had. */
function timesGiven(deliveries) {
  const times = new Map();
  for (const id of deliveries.flatMap(([, ids]) => ids)) times.set(id, (times.get(id) ?? 0) + 1);
  return times;
}

/** Counts the notes given on each of the reader's days. A week's first and last are parts of days. */
function givenByDay(deliveries, now) {
  const days = new Map();
  for (let back = 7; back >= 0; back--) {
    const date = new Date(now);
    date.setDate(date.getDate() - back);
    days.set(date.toDateString(), { date, count: 0 });
  }
  for (const [at, ids] of deliveries) {
    const sameDay = days.get(new Date(at).toDateString());
    if (sameDay) sameDay.count += ids.length;
  }
  return [...days.values()].filter(({ count }, place) => place || count);
}

function givenChart(deliveries, now) {
  const days = givenByDay(deliveries, now);
  const most = Math.max(1, ...days.map(({ count }) => count));
  const total = days.reduce((sum, { count }) => sum + count, 0);
  const bars = days.map(({ date, count }) => element("li", {},
    element("span", { className: "count" }, figure(count)),
    element("span", { className: "bar", style: `height: ${Math.ceil((64 * count) / most)}px` }),
    element("span", {}, date.toLocaleDateString("en", { weekday: "short" }))));
  const caption = `This week the hooks gave your agents ${counted(total, "note")}, in ${counted(deliveries.length, "message")}.`;
  return element("figure", { id: "given" }, element("figcaption", {}, caption), element("ol", {}, bars));
}
