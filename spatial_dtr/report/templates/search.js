// Finds zones by name, id or province, whatever the accents and the case.
"use strict";

const searchKey = (text) =>
  text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().replace(/[\s'’-]+/g, " ").trim();
const [WHOLE, START, PART, PROVINCE, NO_MATCH] = [0, 1, 2, 3, 4];

class ZoneFinder {
  constructor({ ids, names, provinces }) {
    this.keys = ids.map((id, zone) => [names[zone], id, zoneLabel({ ids, names }, zone)].map(searchKey));
    this.provinces = provinces?.map(searchKey);
  }

  // How well each zone `matches`, and the zone `found`: the only one of that whole name, or the only match.
  find(text) {
    const wanted = searchKey(text);
    const matches = this.keys.map((_, zone) => (wanted ? this.matchOf(zone, wanted) : PART));
    const worst = matches.includes(WHOLE) ? WHOLE : PROVINCE;
    const best = matches.flatMap((match, zone) => (match <= worst ? zone : []));
    return { matches, found: wanted && best.length === 1 ? best[0] : null };
  }

  matchOf(zone, wanted) {
    const keys = this.keys[zone];
    if (keys.includes(wanted)) return WHOLE;
    if (keys.some((key) => key.startsWith(wanted))) return START;
    if (keys.some((key) => key.includes(wanted))) return PART;
    return this.provinces?.[zone].includes(wanted) ? PROVINCE : NO_MATCH;
  }
}
