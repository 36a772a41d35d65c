"""The words around a name that say how a place bears on its writer. Commas part the phrases."""

from hometown.places.claim import Cue

BEFORE = {
    Cue.HOME: "i live in, we live in, i live near, i live just outside, i live outside, "
    "i live here in, i now live in, i currently live in, i still live in, i also live in, "
    "i have lived in, i've lived in, we've lived in, we have lived in, i'm living in, "
    "i am living in, i've been living in, i have been living in, i'm based in, i am based in, "
    "we're based in, we are based in, i reside in, i moved to, we moved to, i just moved to, "
    "we just moved to, i've moved to, i've just moved to, my home in, our home in, my house in, "
    "my home town of, my city of, now living in, now based in, currently living in, "
    "vivo en, vivimos en, resido en, me mudé a, moro em, moro no, moro na, vivo em, moramos em, "
    "j'habite à, j'habite en, j'habite au, j'habite, je vis à, je vis en, je vis au, "
    "wohne in, lebe in, wohnen in, abito a, abito in, vivo a, vivo in, woon in, jag bor i, "
    "mieszkam w, saya tinggal di, aku tinggal di, gue tinggal di, nakatira ako sa, tôi sống ở, "
    "живу в, живу во, живем в, живу у, أعيش في, أسكن في, ساكن في, ساكنة في, مقيم في, "
    "我住在, 我家在, 我生活在, 我住, ฉันอยู่ที่, ผมอยู่ที่, อาศัยอยู่ที่, อาศัยอยู่ใน, บ้านอยู่",
    Cue.BASED: "living in, based in, based out of, located in, lives in, residing in, resident of, "
    "now in, currently in, home in, home is, serving, location, 📍, 🏠, 🏡, →, ➡, ⇒, "
    "viviendo en, radicado en, radicada en, morando em, basé à, basée à, wohnhaft in, "
    "tinggal di, domisili, taga, 住在, 现居, 坐标",
    Cue.HERE: "here in, i'm in, i am in, we're in, we are in, back in, back home in, home to, "
    "aquí en, acá en, estoy en, aqui em, aqui no, aqui na, ici à, hier in, qui a, dito sa, "
    "здесь в, هنا في, 我在",
    Cue.IN: "in, at, near, around, outside, en, em, no, na, à, di, sa, в, во, في, 在, ที่",
    Cue.FROM: "from, i'm from, i am from, hometown, my hometown, my hometown of, soy de, sou de, "
    "sou do, sou da, je viens de, komme aus, aus, sono di, dari, asal, из, я из, من, أنا من, 来自",
    Cue.FORMER: "born in, raised in, born and raised in, grew up in, originally from, made in, "
    "used to live in, lived in, i lived in, formerly, formerly of, ex, via, by way of, moved from, "
    "native of, nacido en, nacida en, nací en, vivía en, nasci em, morava em, né à, née à, "
    "geboren in, nato a, родился в, родилась в, жил в, жила в",
    Cue.AWAY: "flying to, fly to, flight to, flights to, trip to, going to, go to, went to, "
    "heading to, headed to, off to, way to, travel to, traveling to, travelling to, driving to, "
    "visit, visiting, visited, visit to, vacation in, holiday in, holidays in, weekend in, "
    "landed in, arrived in, layover in, been to, back from, miss, missing, leaving, "
    "viaje a, viajando a, voy a, rumbo a, vacaciones en, visitando, viagem para, indo para, "
    "vou para, vou pra, férias em, voyage à, vacances à, je vais à, nach, urlaub in, "
    "vacanza a, viaggio a, liburan ke, ke, еду в, лечу в, مسافر إلى, السفر إلى, 去, 飞往, ไป",
    Cue.ABOUT: "pray for, praying for, prayers for, prayers to, prayers go out to, thoughts with, "
    "thoughts are with, stand with, solidarity with, people of, people in, news from, war in, "
    "not in, not from, don't live in, do not live in, never lived in, if i lived in, if i live in, "
    "wish i lived in, wish i was in, wish i were in, want to live in, wanna live in, "
    "love to live in, like to live in, if you live in, you live in, who live in, he lives in, "
    "she lives in, they live in, vs, against, no vivo en, oremos por, fuerza, não moro em, "
    "orem por, je n'habite pas à, wohne nicht in, не живу в, لا أعيش في, 我不住在",
    Cue.AUTOMATED: "bot, automated account, automated feed, automated posts, automated tweets, "
    "automatically posts, posts automatically, auto posting, rss, news feed, newsfeed, "
    "breaking news, latest news, news headlines, latest headlines, top stories, job postings, "
    "job tweets, weather station, cuenta automática, últimas noticias, últimas notícias, "
    "toute l'actualité, berita terkini, новости, бот, آخر الأخبار, 自動投稿, ニュース速報, 자동봇",
}

AFTER = {
    Cue.HOME: "に住んで, に住んでい, に住んでる, に住む, に暮らして, に引っ越しました, 在住, "
    "에 살아, 에 살고, 에 삽니다, 에 사는, 에서 살아, 에서 살고, 살아요, 거주, "
    "da yaşıyorum, de yaşıyorum, ta yaşıyorum, te yaşıyorum, da oturuyorum, de oturuyorum, "
    "में रहता हूँ, में रहता हूं, में रहती हूँ, में रहती हूं, is my home, is home",
    Cue.BASED: "based, resident, 住み, 県民, 市民, 都民",
    Cue.FROM: "native, born and bred, born and raised, 出身, 출신",
    Cue.FORMER: "born, raised, 生まれ, 育ち, に住んでいた, に住んでいました, に住んでた, 에 살았",
    Cue.AWAY: "trip, bound, vacation, airport, に行, へ行, 旅行, 遠征, 空港, 여행, 에 가, 旅游",
    Cue.ABOUT: "に住みたい, に住んでいません, に住んでない, 에 살고 싶",
}

FILLERS = (
    "the, of, beautiful, sunny, lovely, rainy, rural, greater, downtown, central, metro, "
    "area, city, town, county, co, state, province, region, district, north, south, "
    "east, west, northern, southern, eastern, western, north east, north west, south east, "
    "south west, upstate, ne, nw, se, sw, de, do, da, del, la, el, provincia, estado, "
    "ciudad, kota, kab, 市, 区, 县, 省, 県, 府, 都, 町, 市内, 시, จังหวัด, г, город, مدينة"
)
"""These may stand between a cue and its name, or between two names, and mean nothing."""

ANDS = "and, amp, y, e, et, und, ✈"
"""These part two names that might otherwise be read as one place."""

NOT_NAMES = (
    "south america, latin america, north america, central america, america latina, "
    "captain america, not a bot, no bot, not bot, no soy un bot, botではありません, botではない, "
    "botじゃない, breaking news reporter, breaking news editor, breaking news journalist, "
    "paris hilton, indiana jones, michael jordan, air jordan, george washington, "
    "denzel washington, new york times, washington post, gotham city, emerald city, "
    "middle earth, planet earth, the world, bikini bottom, south park, silent hill, "
    "kings landing, san andreas, los santos, jurassic park, guinea pig, guinea pigs, north sea"
)
"""Phrases that hold a name or a cue, and are neither."""
