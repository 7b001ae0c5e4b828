// What controls say, in the commonest languages of the web.

const words = (text) => new RegExp(`(?<!\\p{L})(?:${text})(?!\\p{L})`, "iu");
const MORE = words(
  "(?:load|show|view|see|display) (?:\\S+ ){0,2}(?:more|all|older|earlier|previous|next)" +
    "|^more|^older|mehr|weitere|(?:voir|afficher|charger) (?:\\S+ )?(?:plus|la suite)" +
    "|plus de|(?:ver|cargar|mostrar) más|(?:ver|carregar|mostrar) mais|(?:carica|mostra" +
    "|vedi) (?:di più|altr[eio])|meer|(?:vis|visa|se) (?:mere?|flere?)|lisää|więcej|více" +
    "|ещ[её]|もっと\\p{L}*|さらに\\p{L}*|\\p{L}*更多|더\\s?보기",
);
const READ_MORE = words("read more|continue reading|expand(?: all)?");
const NEXT = words(
  "^next|next (?:slide|image|photo|page|item)|^weiter|^nächste\\p{L}*|suivante?|siguiente" +
    "|successiv[ao]|próxim[ao]|volgende|nästa|næste|neste|далее|次へ|下一\\p{L}|다음|^[›»→>❯]$",
);
const PLAY = words("^play|abspielen|^lecture|reproducir|riproduci|afspelen|再生|播放");
// A control that says one of these is never clicked.
const CHANGES_STATE = words(
  "delete|remove|destroy|erase|(?:un)?subscribe|(?:up|down)vote|buy now|order now|add to" +
    "|place (?:\\S+ )?order" +
    "|submit|löschen|entfernen|supprimer|eliminar|borrar|elimina|verwijderen|удалить|削除|删除" +
    "|삭제",
);
// Nor is one that says any of these, which are harmless in a class or a URL.
const MAY_CHANGE_STATE = words(
  "discard|archive$|(?:un)?(?:follow|like|star|publish)|vote|buy|pay|purchase|check ?out" +
    "|donate|send|save|confirm|approve|reject|accept|agree|decline|cancel|deactivate" +
    "|disable|enable|revoke|reset|mark (?:all )?as|execute|^(?:clear|report|join|leave" +
    "|block|close account)|kaufen|senden|speichern|acheter|envoyer|enregistrer|comprar" +
    "|enviar|guardar",
);
const SIGN_OUT = words(options.signOutWords);
