// Starts video and audio. A stream that a script feeds is skipped through, so that all of it loads.

const MOST_MEDIA = 30;
const played = new WeakMap();

const bufferedEnd = ({ buffered }) => (buffered.length ? buffered.end(buffered.length - 1) : 0);

function* playMedia() {
  const fresh = all("video, audio")
    .filter((it) => played.get(it) !== it.currentSrc)
    .slice(0, MOST_MEDIA);
  if (!fresh.length) return;
  for (const media of fresh) {
    media.muted = true;
    media.play().catch(() => {});
  }
  const isLoading = (it) => it.currentSrc && !it.error && it.readyState < it.HAVE_FUTURE_DATA;
  yield "rest";
  for (let round = 0; round < 3 && fresh.some(isLoading); round++) yield "rest";
  for (const media of fresh) {
    // A live stream's duration grows, so only what it has now is loaded.
    const duration = media.currentSrc.startsWith("blob:") ? media.duration : 0;
    let end = 0;
    while (
      Number.isFinite(duration) &&
      bufferedEnd(media) > end &&
      bufferedEnd(media) < duration - 0.5
    ) {
      if (!mayStep()) break;
      state.stepsLeft--;
      end = bufferedEnd(media);
      media.currentTime = end - 0.1;
      for (let round = 0; round < 3 && bufferedEnd(media) <= end; round++) yield "rest";
    }
    media.pause();
    played.set(media, media.currentSrc);
  }
}
